//! Barriers, control registers and quiet functions, on the core and in the simulator.

use misoforge::cores::nuplus::bench::Program;
use misoforge::cores::nuplus::isa::{Machine, Shape};

use crate::support::{Board, chosen_core, example};

/// Puts the thread's id in s10, and the address of its word of `out` in s11.
const OWN_WORD: &str = "movei s10, 2\n read_cr s10, s10\n shli s11, s10, 2\n add s11, s11, s50";
/// Takes longer in each later thread.
const DAWDLE: &str =
    "shli s1, s10, 3\n dawdle: subi s1, s1, 1\n cmpgti s2, s1, 0\n bnez s2, dawdle";

#[test]
fn a_barrier_holds_each_thread_until_all_have_come() {
    // In each round a thread adds its neighbour's word to its own. The barrier behind the loop's
    // branch is issued and then discarded in every round but the last.
    let code = format!(
        "{OWN_WORD}\n addi s12, s10, 1\n andi s12, s12, 7\n shli s12, s12, 2\n add s12, s12, s50
         movei s20, 42\n movei s21, 7\n movei s22, 3\n addi s3, s10, 1
         round: {DAWDLE}\n store32 s3, 0(s11)\n barrier_core s20, s21
         load32 s4, 0(s12)\n add s3, s3, s4\n barrier_core s20, s21
         subi s22, s22, 1\n bnez s22, round\n barrier_core s20, s21
         store32 s3, 0(s11)\n barrier_core s20, s21"
    );
    let sums = Board::new(&example("example")).run_threads(8, &code, "", 8);
    assert_eq!(sums, [20, 28, 36, 44, 52, 52, 36, 20]);
}

#[test]
fn two_groups_meet_at_barriers_of_their_own() {
    let code = format!(
        "{OWN_WORD}\n andi s20, s10, 1\n movei s21, 3\n {DAWDLE}\n store32 s10, 0(s11)
         barrier_core s20, s21\n shli s3, s20, 2\n add s3, s3, s50\n load32 s3, 24(s3)
         store32 s3, 32(s11)\n movei s20, 9\n movei s21, 7\n barrier_core s20, s21"
    );
    let words = Board::new(&example("example")).run_threads(8, &code, "", 16);
    assert_eq!(words[8..], [6, 7, 6, 7, 6, 7, 6, 7]);
}

#[test]
fn control_registers_and_the_end_of_a_kernel() {
    // On a real core, register 6 changes from cycle to cycle.
    let (enabled, mask) = chosen_core().map_or((6, 7), |_| (0, 0));
    let mut code = format!("{OWN_WORD}\n movei s20, 1\n movei s21, 2\n bnez s10, written\n");
    for index in [12, 13, 19, 20, 35] {
        code += &format!("movei s1, {index}\n addi s2, s1, 100\n write_cr s2, s1\n");
    }
    code += "written: barrier_core s20, s21\n cmpeqi s1, s10, 2\n beqz s1, done
             movei s1, 11\n write_cr s20, s1\n";
    for (place, index) in [0, 1, 2, 3, enabled, 11, 12, 13, 14, 20, 21, 35]
        .iter()
        .enumerate()
    {
        code += &format!(
            "movei s1, {index}\n read_cr s2, s1\n store32 s2, {}(s50)\n",
            4 * place
        );
    }
    for (place, counter) in [(48, 4), (52, 16)] {
        code += &format!(
            "movei s1, {counter}\n read_cr s2, s1\n move s2, s2\n read_cr s2, s1\n read_cr s3, s1
             cmpugt s2, s3, s2\n store32 s2, {place}(s50)\n"
        );
    }
    code += "done: barrier_core s20, s21\n li s1, 0xffffffc0\n store32 s21, 0(s1)\n flush s1";
    let words = Board::new(&example("example")).run_threads(3, &code, "", 14);
    assert_eq!(words, [0, 0, 2, 2, mask, 1, 112, 113, 8, 120, 0, 135, 1, 1]);
}

/// The instructions and cycles of a run in which thread 0 calls a function that loops `rounds` times.
/// The others first loop `busy` times, and all then meet at a barrier.
fn figures(board: &Board, threads: usize, rounds: u32, busy: u32, quiet: bool) -> (u64, u64) {
    let code = format!(
        "{OWN_WORD}\n movei s21, {}\n movei s1, {busy}\n bnez s10, others\n jmpsr report\n jmp meet
         report: move s30, ra\n movei s1, {rounds}\n jmpsr spin\n jmp s30
         spin: subi s1, s1, 1\n bnez s1, spin\n jret
         others: subi s1, s1, 1\n bnez s1, others
         meet: barrier_core s21, s21",
        threads - 1
    );
    let image = board.assemble(&code, "");
    let entries = ["report", "spin"].map(|label| image.labels[label]);
    let quiet = if quiet { &entries[..] } else { &[] };
    let program = Program {
        threads,
        quiet,
        ..Program::new(&image.bytes, 100_000)
    };
    let run = board.bench.run(&program).unwrap();
    assert_eq!(run.problem(), None);
    let mut machine = Machine::new(&board.isa, Shape::default(), &image.bytes);
    machine.set_quiet(quiet);
    machine.run(threads, 100_000).unwrap();
    assert_eq!(run.instructions, machine.retired());
    assert_eq!(machine.count(entries[1]) == 0, !quiet.is_empty());
    (run.instructions, run.cycles)
}

#[test]
fn a_quiet_function_costs_nothing_unless_another_thread_works_meanwhile() {
    let board = Board::new(&example("example"));
    let (loud, quiet) = (
        figures(&board, 1, 100, 1, false),
        figures(&board, 1, 100, 1, true),
    );
    assert_eq!(loud.0 - quiet.0, 205);
    assert!(loud.1 - quiet.1 > 1500, "{loud:?} {quiet:?}");
    assert_eq!(figures(&board, 1, 500, 1, true), quiet);

    let waiting = figures(&board, 8, 500, 1, true);
    assert_eq!(figures(&board, 8, 900, 1, true), waiting);
    let working = figures(&board, 8, 500, 101, true);
    assert!(
        (1400..2500).contains(&(working.1 - waiting.1)),
        "{waiting:?} {working:?}"
    );
}
