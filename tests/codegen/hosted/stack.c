/* Arrays of variable length, unnamed arguments, structs by value, empty assembly and constructors. */
#include <alloca.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
volatile int five = 5;
struct record { char tag; long long wide; short parts[5]; };

__attribute__((constructor(300))) static void second(void) { puts("second"); }
__attribute__((constructor(200))) static void first(void) { puts("first"); }
__attribute__((destructor)) static void last(void) { puts("last"); }
static void listed(void) { five += 2; }
__attribute__((section(".init_array"), used)) static void (*entry)(void) = listed;

APART static int eleven(int a, char b, int c, short d, int e, int f, int g, long long h, unsigned char i, int j, int *k) {
    return a + b * 2 + c * 3 + d * 4 + e * 5 + f * 6 + g * 7 + (int)(h >> 30) + i * 9 + j * 10 + *k;
}

APART static struct record changed(struct record own, int by) {
    own.wide *= by, own.parts[by % 5] = own.tag++;
    return own;
}

APART static long long total(int count, ...) {
    long long sum = 0;
    va_list rest, copy;
    va_start(rest, count);
    while (count--) {
        sum += va_arg(rest, int);
        va_copy(copy, rest);
        sum += va_arg(copy, long long) + va_arg(rest, long long);
        sum += va_arg(rest, struct record).parts[2] + (int)va_arg(rest, double);
    }
    return sum;
}

APART static int triangle(int n) {
    int sum = 0, *kept = alloca(n * sizeof *kept);
    for (int round = 1; round <= 2000; round++) {
        int row[n * 1000 + round];
        for (int i = 0; i < n; i++) kept[i] = row[i * 1000] = i * round;
        sum += eleven(sum & 7, -3, n, -300, 1, 2, 3, 1ll << 40, 200, row[1000], row + (n - 1) * 1000) % 1000;
    }
    return n > 2 ? triangle(n - 1) + sum + kept[n - 1] : sum;
}

int main(int argc, char **argv) {
    long long (*volatile through)(int, ...) = total;
    struct record one = {'a', -7, {1, 2, 3, 4, 5}}, two = changed(one, five);
    unsigned x = five, y = 9;
    __asm__("" : "+r"(x), "+r"(y));
    __asm__ volatile("" ::: "memory");
    printf("%u %u %d %d %lld %d\n", x, y, one.tag, two.tag, two.wide, triangle(five));
    printf("%lld\n", through(2, 1, 1ll << 35, one, 2.5, -4, -1ll, two, 160.0));
    while (--argc) fprintf(stderr, "[%s]\n", *++argv);
    exit(3);
}
