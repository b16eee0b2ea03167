/* Sorting, random numbers, time, and the end of a program. */
#include "library.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

LIBRARY int abs(int x) { return x < 0 ? -x : x; }
LIBRARY long labs(long x) { return x < 0 ? -x : x; }
LIBRARY long long llabs(long long x) { return x < 0 ? -x : x; }
LIBRARY intmax_t imaxabs(intmax_t x) { return x < 0 ? -x : x; }
LIBRARY div_t div(int x, int y) { return (div_t){x / y, x % y}; }
LIBRARY ldiv_t ldiv(long x, long y) { return (ldiv_t){x / y, x % y}; }
LIBRARY lldiv_t lldiv(long long x, long long y) { return (lldiv_t){x / y, x % y}; }

struct sort {
    size_t size;
    int (*compare)(const void *, const void *);
    /* As large as the array, or NULL if the heap has no room. */
    char *spare;
};

static void merge_through_spare(const struct sort *sort, char *start, char *middle, char *end) {
    char *left = start, *right = middle, *out = sort->spare;
    size_t size = sort->size;
    int is_word = size == 4 && (uintptr_t)start % 4 == 0;
    for (; left < middle && right < end; out += size) {
        char *from = sort->compare(left, right) <= 0 ? (left += size) : (right += size);
        if (is_word)
            *(word *)out = *(word *)(from - 4);
        else
            __copy_bytes(out, from - size, size);
    }
    __copy_bytes(out, left, (size_t)(middle - left));
    __copy_bytes(start, sort->spare, (size_t)(right - start));
}

SHARED void reverse(char *start, char *end) {
    for (; start + 1 < end; start++) {
        char first = *start;
        *start = *--end, *end = first;
    }
}

/* Moves the left run's middle element to its place, with all that belong on its sides. */
static void merge_in_place(const struct sort *sort, char *start, size_t lefts, size_t rights) {
    if (!lefts || !rights)
        return;
    size_t size = sort->size, before = 0;
    char *pivot = start + lefts / 2 * size, *right = start + lefts * size;
    for (size_t limit = rights; before < limit;) {
        size_t probe = (before + limit) / 2;
        if (sort->compare(pivot, right + probe * size) > 0)
            before = probe + 1;
        else
            limit = probe;
    }
    char *cut = right + before * size;
    reverse(pivot, right), reverse(right, cut), reverse(pivot, cut);
    merge_in_place(sort, start, lefts / 2, before);
    merge_in_place(sort, pivot + (before + 1) * size, lefts - lefts / 2 - 1, rights - before);
}

static void merge_sort(const struct sort *sort, char *start, size_t count) {
    size_t lefts = count / 2, rights = count - lefts;
    char *middle = start + lefts * sort->size;
    if (lefts > 1)
        merge_sort(sort, start, lefts);
    if (rights > 1)
        merge_sort(sort, middle, rights);
    if (sort->spare)
        merge_through_spare(sort, start, middle, middle + rights * sort->size);
    else
        merge_in_place(sort, start, lefts, rights);
}

LIBRARY void qsort(void *start, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    struct sort sort = {size, compare, __allocate(count * size, 0)};
    merge_sort(&sort, start, count);
    __release(sort.spare);
}

LIBRARY void *bsearch(const void *key, const void *start, size_t count, size_t size,
                      int (*compare)(const void *, const void *)) {
    for (size_t first = 0; first < count;) {
        size_t middle = (first + count) / 2;
        char *element = (char *)start + middle * size;
        int order = compare(key, element);
        if (!order)
            return element;
        if (order < 0)
            count = middle;
        else
            first = middle + 1;
    }
    return NULL;
}

/* The sequence of glibc: each number is the sum of those 3 and 31 places before it. */
static int step_random(struct thread *thread) {
    uint32_t *history = thread->random.history, *at = thread->random.next;
    thread->random.next = at == history + 30 ? history : at + 1;
    return (*at += at[at < history + 3 ? 28 : -3]) >> 1;
}

SHARED void seed_random(unsigned seed) {
    struct thread *thread = __this_thread();
    int32_t value = seed ? (int32_t)seed : 1;
    for (int i = 0; i < 31; i++) {
        thread->random.history[i] = value;
        /* value * 16807 modulo 2^31 - 1, without overflow. */
        value = 16807 * (value % 127773) - 2836 * (value / 127773);
        value += value < 0 ? INT32_MAX : 0;
    }
    thread->random.next = thread->random.history + 3;
    for (int i = 0; i < 310; i++)
        step_random(thread);
}

static int next_random(void) {
    struct thread *thread = __this_thread();
    if (!thread->random.next)
        seed_random(1);
    return step_random(thread);
}

LIBRARY int rand(void) { return next_random(); }
LIBRARY long random(void) { return next_random(); }
LIBRARY void srand(unsigned seed) { seed_random(seed); }
LIBRARY void srandom(unsigned seed) { seed_random(seed); }

/* A second passes at each look at the clock. So every build prints the same, and waiting ends. */
static unsigned now(void) { return __this_thread()->seconds++; }

LIBRARY clock_t clock(void) { return now() * CLOCKS_PER_SEC; }
LIBRARY time_t time(time_t *result) { return result ? *result = now() : now(); }
LIBRARY double difftime(time_t end, time_t start) { return end - start; }
LIBRARY int gettimeofday(struct timeval *result, void *zone) { return *result = (struct timeval){now(), 0}, 0; }
LIBRARY int clock_gettime(clockid_t clock, struct timespec *result) { return *result = (struct timespec){now(), 0}, 0; }
LIBRARY clock_t times(struct tms *result) { return (*result = (struct tms){now() * CLK_TCK, 0, 0, 0}).tms_utime; }

LIBRARY char *getenv(const char *name) { return NULL; }
/* No signal ever arrives, so there is no handler to keep. */
LIBRARY __signal_handler signal(int number, __signal_handler handler) { return SIG_DFL; }

struct handler {
    struct handler *next;
    void (*plain)(void), (*with_object)(void *), *object;
};

static int at_exit(void (*plain)(void), void (*with_object)(void *), void *object) {
    struct handler **handlers = &__this_thread()->exit_handlers, *added = __allocate(sizeof *added, 0);
    if (!added)
        return -1;
    *added = (struct handler){*handlers, plain, with_object, object};
    *handlers = added;
    return 0;
}

LIBRARY void *__dso_handle;
LIBRARY int atexit(void (*function)(void)) { return at_exit(function, NULL, NULL); }
LIBRARY int __cxa_atexit(void (*function)(void *), void *object, void *library) { return at_exit(NULL, function, object); }

LIBRARY void exit(int status) {
    for (struct handler **handlers = &__this_thread()->exit_handlers, *last; (last = *handlers);) {
        *handlers = last->next;
        last->plain ? last->plain() : last->with_object(last->object);
    }
    _Exit(status);
}

LIBRARY void _exit(int status) { _Exit(status); }
LIBRARY void abort(void) { __builtin_trap(); }
LIBRARY void __cxa_pure_virtual(void) { __builtin_trap(); }
LIBRARY void __cxa_deleted_virtual(void) { __builtin_trap(); }
