# Gives each thread its stack and enters start.c. `Executable::launch` fills in the words below.
        .org 0x380
trap:   movei s1, 3             # trapped
        jmp stop

        .org 0x400
        movei s58, 0
        addi rm, s58, -1
        movei s0, 3             # the thread's number among those of all tiles
        read_cr s0, s0
        li s1, __thread_count
        load32 s2, 0(s1)
        load32 sp, 4(s1)
        load32 s3, 8(s1)
        load32 s4, 12(s1)
        movei s5, 1             # running
        movei s6, 11            # the thread's status
        write_cr s5, s6
        cmpult s2, s0, s2
        mull s3, s3, s0
        beqz s2, __end_thread
        sub sp, sp, s3
        jmp s4

# The tree's testbench counts the stores to this address.
__end_thread:
        addi s1, s58, -64
        store32 s58, 0(s1)
        flush s1
        movei s1, 2             # ended
stop:   movei s2, 11
        write_cr s1, s2
stopped:
        jmp stopped

        .align 64
__thread_count: .word 0
stack_top:      .word 0
stack_bytes:    .word 0
entry:          .word 0
__launch:       .zero 36        # struct launch
__result:       .word 0
__word_count:   .word 0
