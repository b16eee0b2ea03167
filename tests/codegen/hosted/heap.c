/* malloc, qsort, bsearch and rand. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct record {
    short key, order;
    char name[6];
};

static int by_key(const void *x, const void *y) { return ((const struct record *)x)->key - ((const struct record *)y)->key; }
static int by_value(const void *x, const void *y) { return (*(const int *)x > *(const int *)y) - (*(const int *)x < *(const int *)y); }

int main(void) {
    int *values = NULL, count = 0;
    while (count < 40) {
        values = realloc(values, (count + 1) * sizeof *values);
        values[count++] = rand();
    }
    int key = values[7];
    qsort(values, count, sizeof *values, by_value);
    printf("%d %d %d\n", values[0], values[count - 1], (int)((int *)bsearch(&key, values, count, sizeof key, by_value) - values));
    free(values);

    srand(4000000000u);
    struct record *records = calloc(20, sizeof *records);
    for (int i = 0; i < 20; i++) {
        records[i].key = rand() % 4, records[i].order += i;
        memset(records[i].name, 'a' + i, i % 5 + 1);
    }
    qsort(records, 20, sizeof *records, by_key);
    for (int i = 0; i < 20; i++) {
        char *copy = strdup(records[i].name);
        printf("%d:%d:%s ", records[i].key, records[i].order, copy);
        free(copy);
    }
    free(records);
#if LITTLE_ENDIAN && BYTE_ORDER == LITTLE_ENDIAN
    /* stdlib.h brings these with it. */
    printf("\n%x %d", (u_int)htobe32(le16toh(0x12345678 + key)), (int8_t)key);
#endif
    srandom(0);
    printf("\n%ld %d\n", random(), (int)((size_t)aligned_alloc(256, 256) % 256));
    return 0;
}
