/* Each thread's arena: its state, malloc, and C++'s new. */
#include "library.h"

#include <malloc.h>

static struct thread *__threads[MAX_THREADS];

SHARED struct thread *start_thread(void) {
    struct thread *thread = (struct thread *)__builtin_align_up(__heap_start(), 16);
    /* Without this much room, not even the lack of room can be reported. */
    if ((char *)(thread + 1) + VECTOR_BYTES > __heap_end())
        __builtin_trap();
    __fill_bytes(thread, 0, sizeof *thread);
    return __threads[__thread_index()] = thread;
}

struct thread *__this_thread(void) {
    struct thread *thread = __threads[__thread_index()];
    return thread ? thread : start_thread();
}

LIBRARY int *__errno_location(void) { return &__this_thread()->error; }

/* Blocks tile the arena, and free neighbours are always joined. A free block is in the bin of
   its size's highest bit. Its links lie where the program's bytes do while it is used. */
struct block {
    size_t size_before, size;
    struct block *next, **link;
};

/* The flags are in the low bits of `size`. Only the owner of an arena changes its lists, so
   another thread frees a block by marking it as abandoned. */
enum { HEADER = 8, GRAIN = 16, USED = 1, ABANDONED = 2 };

INLINE size_t size_of(struct block *block) { return block->size & -GRAIN; }
INLINE struct block *at_offset(void *start, size_t offset) { return (struct block *)((uintptr_t)start + offset); }
INLINE struct block *after(struct block *block) { return at_offset(block, size_of(block)); }
INLINE int bin_of(size_t size) { return 31 - __builtin_clz(size); }
INLINE int owns(struct heap *heap, struct block *block) { return block >= heap->first && block < heap->last; }
INLINE size_t gap_before(struct block *block, size_t alignment) { return -((uintptr_t)block + HEADER) & (alignment - 1); }
INLINE size_t alignment_for(size_t size) { return size >= VECTOR_BYTES ? VECTOR_BYTES : GRAIN; }

/* A size that no arena has stays one, and does not wrap around. */
INLINE size_t block_size(size_t size) { return __builtin_align_up(smaller(size, SIGN) + HEADER, GRAIN); }

INLINE int fits(struct block *block, size_t size, size_t alignment) {
    return block->size >= size && block->size - size >= gap_before(block, alignment);
}

INLINE void set_size(struct block *block, size_t size, int flags) {
    block->size = size | flags;
    at_offset(block, size)->size_before = size;
}

static void add_free(struct heap *heap, struct block *block, size_t size) {
    int bin = bin_of(size);
    set_size(block, size, 0);
    block->link = &heap->bins[bin];
    if ((block->next = *block->link))
        block->next->link = &block->next;
    *block->link = block;
    heap->filled_bins |= 1u << bin;
}

static void remove_free(struct heap *heap, struct block *block) {
    int bin = bin_of(block->size);
    if ((*block->link = block->next))
        block->next->link = block->link;
    if (!heap->bins[bin])
        heap->filled_bins &= ~(1u << bin);
}

/* Returns the free block that `block` has become part of. */
static struct block *release(struct heap *heap, struct block *block) {
    struct block *next = after(block), *previous = at_offset(block, -block->size_before);
    size_t size = size_of(block);
    if (!(next->size & USED))
        remove_free(heap, next), size += next->size;
    if (!(previous->size & USED))
        remove_free(heap, previous), size += previous->size, block = previous;
    add_free(heap, block, size);
    return block;
}

/* Uses `size` of the `room` bytes at `block`, and frees the rest. */
static void *use(struct heap *heap, struct block *block, size_t size, size_t room) {
    set_size(block, size, USED);
    if (room > size)
        add_free(heap, after(block), room - size);
    return at_offset(block, HEADER);
}

/* Looks at every block. The first call finds no bin filled, and so sets the heap up here. */
SHARED struct block *search(struct thread *thread, size_t size, size_t alignment) {
    struct heap *heap = &thread->heap;
    if (!heap->first) {
        heap->first = at_offset(__builtin_align_up(thread + 1, GRAIN), HEADER);
        heap->last = at_offset(__builtin_align_down(__heap_end(), GRAIN), -HEADER);
        /* The first block is its own predecessor, and that is in use whenever it is freed. */
        heap->first->size_before = 0;
        heap->last->size = USED;
        add_free(heap, heap->first, (uintptr_t)heap->last - (uintptr_t)heap->first);
    }
    struct block *found = NULL;
    for (struct block *block = heap->first; block != heap->last; block = after(block))
        if (block->size & ABANDONED)
            block = release(heap, block);
    for (struct block *block = heap->first; !found && block != heap->last; block = after(block))
        if (!(block->size & USED) && fits(block, size, alignment))
            found = block;
    return found;
}

__attribute__((noinline)) void *__allocate(size_t bytes, size_t alignment) {
    struct thread *thread = __this_thread();
    struct heap *heap = &thread->heap;
    size_t size = block_size(bytes);
    if (alignment < alignment_for(bytes))
        alignment = alignment_for(bytes);
    struct block *block = NULL;
    for (uint32_t bins = heap->filled_bins & -(1u << bin_of(size)); bins && !block; bins &= bins - 1)
        if (fits(heap->bins[__builtin_ctz(bins)], size, alignment))
            block = heap->bins[__builtin_ctz(bins)];
    if (!block && !(block = search(thread, size, alignment))) {
        thread->error = ENOMEM;
        return NULL;
    }
    size_t gap = gap_before(block, alignment), room = block->size - gap;
    remove_free(heap, block);
    if (gap)
        add_free(heap, block, gap);
    return use(heap, at_offset(block, gap), size, room);
}

__attribute__((noinline)) void __release(void *bytes) {
    if (!bytes)
        return;
    struct heap *heap = &__this_thread()->heap;
    struct block *block = at_offset(bytes, -HEADER);
    if (owns(heap, block))
        release(heap, block);
    else
        block->size |= ABANDONED;
}

__attribute__((noinline)) void *__reallocate(void *old, size_t bytes) {
    if (!old)
        return __allocate(bytes, 0);
    struct heap *heap = &__this_thread()->heap;
    struct block *block = at_offset(old, -HEADER), *next = after(block);
    if (owns(heap, block) && !gap_before(block, alignment_for(bytes))) {
        size_t spare = next->size & USED ? 0 : next->size, room = size_of(block) + spare;
        if (room >= block_size(bytes)) {
            if (spare)
                remove_free(heap, next);
            return use(heap, block, block_size(bytes), room);
        }
    }
    void *moved = __allocate(bytes, 0);
    if (moved) {
        __copy_bytes(moved, old, smaller(bytes, size_of(block) - HEADER));
        __release(old);
    }
    return moved;
}

static void *allocate_aligned(size_t alignment, size_t size) {
    return alignment & (alignment - 1) ? (errno = EINVAL, NULL) : __allocate(size, alignment);
}

LIBRARY void *malloc(size_t size) { return __allocate(size, 0); }
LIBRARY void free(void *bytes) { __release(bytes); }
LIBRARY void *realloc(void *old, size_t size) { return old && !size ? (__release(old), NULL) : __reallocate(old, size); }
LIBRARY void *aligned_alloc(size_t alignment, size_t size) { return allocate_aligned(alignment, size); }
LIBRARY void *memalign(size_t alignment, size_t size) { return allocate_aligned(alignment, size); }

LIBRARY int posix_memalign(void **result, size_t alignment, size_t size) {
    void *bytes = allocate_aligned(alignment, size);
    return bytes ? (*result = bytes, 0) : errno;
}

LIBRARY void *calloc(size_t count, size_t size) {
    uint64_t total = (uint64_t)count * size;
    void *bytes = __allocate(total >> 32 ? SIZE_MAX : (size_t)total, 0);
    if (bytes)
        __fill_bytes(bytes, 0, (size_t)total);
    return bytes;
}

/* There are no exceptions, so a `new` that fails stops the program. */
static void *or_stop(void *bytes) {
    if (!bytes)
        __builtin_trap();
    return bytes;
}

/* C++'s operators by their mangled names: `nw` is new, `dl` delete, and `na` and `da` are for arrays.
   A program may replace the first four, so the others call those. */
LIBRARY void *_Znwj(size_t size) { return or_stop(__allocate(size, 0)); }
LIBRARY void *_ZnwjSt11align_val_t(size_t size, size_t alignment) { return or_stop(__allocate(size, alignment)); }
LIBRARY void _ZdlPv(void *bytes) { __release(bytes); }
LIBRARY void _ZdlPvSt11align_val_t(void *bytes, size_t alignment) { __release(bytes); }
LIBRARY void *_Znaj(size_t size) { return _Znwj(size); }
LIBRARY void *_ZnajSt11align_val_t(size_t size, size_t alignment) { return _ZnwjSt11align_val_t(size, alignment); }
LIBRARY void _ZdaPv(void *bytes) { _ZdlPv(bytes); }
LIBRARY void _ZdaPvSt11align_val_t(void *bytes, size_t alignment) { _ZdlPvSt11align_val_t(bytes, alignment); }

#define SIZED_AND_NOTHROW(new, delete)                                                                     \
    LIBRARY void *new##RKSt9nothrow_t(size_t size, void *tag) { return __allocate(size, 0); }              \
    LIBRARY void *new##St11align_val_tRKSt9nothrow_t(size_t size, size_t alignment, void *tag) {           \
        return __allocate(size, alignment);                                                                \
    }                                                                                                      \
    LIBRARY void delete##j(void *bytes, size_t size) { delete(bytes); }                                    \
    LIBRARY void delete##RKSt9nothrow_t(void *bytes, void *tag) { delete(bytes); }                         \
    LIBRARY void delete##jSt11align_val_t(void *bytes, size_t size, size_t alignment) {                    \
        delete##St11align_val_t(bytes, alignment);                                                         \
    }                                                                                                      \
    LIBRARY void delete##St11align_val_tRKSt9nothrow_t(void *bytes, size_t alignment, void *tag) {         \
        delete##St11align_val_t(bytes, alignment);                                                         \
    }

SIZED_AND_NOTHROW(_Znwj, _ZdlPv)
SIZED_AND_NOTHROW(_Znaj, _ZdaPv)

LIBRARY const char _ZSt7nothrow = 0;
