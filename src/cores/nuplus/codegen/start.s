# Runs main in one thread, leaves its result in memory and ends the thread.
        movei s58, 0
        addi rm, s58, -1
        li s2, stack_top
        load32 sp, 0(s2)
        load32 s2, 4(s2)
        movei s0, 0             # argc
        li s1, no_arguments
        addi ra, pc, 8
        jmp s2
exit:   li s1, result
        store32 s0, 0(s1)
        flush s1
        movei s1, 2             # ended
        movei s2, 11            # thread status
        write_cr s1, s2
ended:  jmp ended

        .align 64
stack_top:      .word 0
main:           .word 0
no_arguments:   .word 0
result:         .word 0
