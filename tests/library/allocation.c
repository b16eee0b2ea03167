/* Random use of a heap that is often full. It stops at the first broken promise. */
#include "seeded.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

static struct slot {
    unsigned char *bytes, mark;
    size_t size;
} slots[256];

static size_t largest_block(void) {
    size_t size = HEAP_BYTES;
    void *bytes;
    while (!(bytes = malloc(size)))
        size -= 16;
    free(bytes);
    return size;
}

static void check(const struct slot *slot, size_t size) {
    for (size_t i = 0; i < size; i++)
        assert(slot->bytes[i] == slot->mark);
}

static int by_low_byte(const void *x, const void *y) { return *(const unsigned char *)x - *(const unsigned char *)y; }

static void sort_without_room(void) {
    static uint32_t values[3000];
    for (size_t i = 0; i < COUNT(values); i++)
        values[i] = i << 8 | below(50);
    void *all = malloc(largest_block());
    qsort(values, COUNT(values), 4, by_low_byte);
    free(all);
    for (size_t i = 1; i < COUNT(values); i++)
        assert(__builtin_rotateright32(values[i - 1], 8) < __builtin_rotateright32(values[i], 8));
}

int main(void) {
    puts("start");
    size_t at_first = largest_block();
    int refusals = 0;
    assert(at_first > HEAP_BYTES - 1024 && !malloc(-1) && !calloc(1 << 16, 1 << 16) && errno == ENOMEM);
    for (int round = 0; round < 100000; round++) {
        struct slot *slot = &slots[below(COUNT(slots))];
        size_t size = 1 + below(2 << below(14)), alignment = 8;
        int kind = below(5);
        check(slot, slot->size);
        if (kind)
            free(slot->bytes), *slot = (struct slot){0};
        unsigned char *bytes = kind == 0 ? realloc(slot->bytes, size)
                             : kind == 1 ? calloc(size, 1)
                             : kind == 2 ? aligned_alloc(alignment <<= below(8), size) : malloc(size);
        if (!bytes) {
            refusals++;
            continue;
        }
        assert((uintptr_t)bytes % alignment == 0 && (size < 64 || (uintptr_t)bytes % 64 == 0));
        slot->bytes = bytes;
        check(slot, kind == 1 || size < slot->size ? size : slot->size);
        memset(bytes, slot->mark = next(), slot->size = size);
    }
    for (size_t i = 0; i < COUNT(slots); i++)
        free(slots[i].bytes);
    assert(refusals > 100 && refusals < 20000 && largest_block() == at_first);
    sort_without_room();
    puts("end");
    return 0;
}
