//! Hand-written programs: the core's timings, and one image on the core and in the simulator.

use misoforge::cores::nuplus::bench::Program;
use misoforge::cores::nuplus::isa::AluOp;
use misoforge::sim::Ending;

use crate::support::{Board, example, table};

#[test]
fn issue_timings_are_those_of_the_real_core() {
    let board = Board::new(&example("handwritten"));
    let timings = [
        ("add s1, s8, s8\n second: add s2, s8, s8", 1),
        ("bnez s8, first\n second: add s2, s8, s8", 1),
        ("add s1, s8, s8\n second: add s2, s1, s8", 7),
        ("mull s1, s8, s8\n second: add s1, s8, s8", 7),
        ("gfmul8 s1, s8, s8\n second: add s2, s1, s8", 6 + 2),
        ("load32 s1, 0(s50)\n second: add s2, s1, s8", 9),
        (
            "beqz s8, second\n add s1, s8, s8\n second: add s2, s8, s8",
            8,
        ),
    ];
    for (pair, cycles) in timings {
        assert_eq!(board.distance(pair), cycles, "{pair}");
    }
}

#[test]
fn every_stock_instruction_agrees_with_the_simulator() {
    let board = Board::new(&example("example"));
    let first = [
        0,
        1,
        5,
        0x7f,
        0x80,
        0x8000,
        0x7fff_ffff,
        0x8000_0000,
        0x8000_0001,
        0xdead_beef,
        0xffff_ff80,
        !0,
        !0,
        3,
        0x1234_5678,
        0,
    ];
    let second = [
        0,
        1,
        3,
        31,
        32,
        33,
        1,
        40,
        63,
        64,
        4,
        !0,
        1,
        0x8000_0000,
        0x1234_5678,
        7,
    ];
    let data = table("values", first.into_iter().chain(second));
    for op in AluOp::ALL.iter().filter(|op| !op.is_float()) {
        let sources = match op {
            AluOp::Shuffle | AluOp::GetLane => "v1, v3",
            _ if op.is_unary() => "v1",
            _ => "v1, v2",
        };
        let (result, store) = if op.gives_scalar() {
            ("s4", "store32")
        } else {
            ("v4", "store_v16i32")
        };
        let code = format!(
            "li s1, values\n load_v16i32 v1, 0(s1)\n load_v16i32 v2, 64(s1)\n xori v3, v2, 9\n andi v3, v3, 15\n\
             {} {result}, {sources}\n {store} {result}, 0(s50)",
            op.mnemonic()
        );
        assert_ne!(board.run(&code, &data), [0; 16], "{op:?}");
    }
}

#[test]
fn narrow_vector_stores_pack_their_lanes_but_the_loads_do_not_unpack() {
    let board = Board::new(&example("example"));
    let values: [u32; 16] = std::array::from_fn(|lane| 0x1234_f878 + 0x101 * lane as u32);
    let data = table("values", values);
    let code = "li s1, values\n load_v16i32 v1, 0(s1)\n store_v16i8 v1, 16(s50)\n store_v16i16 v1, 32(s50)";
    let stored = board.run(code, &data);
    assert_eq!(stored[3..5], [0, 0x7b7a_7978]);
    assert_eq!(stored[7..9], [0x8786_8584, 0xf979_f878]);
    for (load, expected) in [
        (
            "load_v16i8 v1, 16(s1)",
            values.map(|value| value as i8 as u32),
        ),
        ("load_v16u8 v1, 0(s1)", values.map(|value| value & 0xff)),
        (
            "load_v16i16 v1, 0(s1)",
            values.map(|value| value as i16 as u32),
        ),
        ("load_v16u16 v1, 32(s1)", values.map(|value| value & 0xffff)),
    ] {
        let code = format!("li s1, values\n {load}\n store_v16i32 v1, 0(s50)");
        assert_eq!(board.run(&code, &data), expected, "{load}");
    }
}

#[test]
fn a_call_through_a_register_links_to_its_own_target() {
    let code = "li s1, callee\n jmpsr s1\n jmp end\n callee: sub s2, ra, s1\n store32 s2, 0(s50)";
    assert_eq!(Board::new(&example("example")).run(code, "")[0], 4);
}

#[test]
fn narrow_accesses_calls_and_halves_give_known_values() {
    let code = "
        li s1, 0x8182f3f4
        store32 s1, 0(s50)
        load32_s8 s2, 1(s50)
        load32_u8 s3, 3(s50)
        load32_s16 s4, 2(s50)
        load32_u16 s5, 0(s50)
        store32 s2, 4(s50)
        store32 s3, 8(s50)
        store32 s4, 12(s50)
        store32 s5, 16(s50)
        store32_8 s1, 21(s50)
        store32_16 s1, 26(s50)
        jmpsr function
        store32 s1, 28(s50)
        li s6, done
        jmp s6
        function: moveil s1, 0x1234
        jret
        done:";
    let expected = [
        0x8182_f3f4,
        0xffff_fff3,
        0x81,
        0xffff_8182,
        0xf3f4,
        0xf400,
        0xf3f4_0000,
        0x8182_1234,
    ];
    assert_eq!(Board::new(&example("example")).run(code, "")[..8], expected);
}

#[test]
fn an_endless_loop_and_a_hang_each_end_with_their_reason() {
    let board = Board::new(&example("example"));
    // No unit takes the opcode of the cross product, so its result never comes.
    for (code, ending) in [
        ("loop: jmp loop", Ending::OutOfCycles),
        ("custom63 s1, s2, s3\n add s2, s1, s1", Ending::Stuck),
    ] {
        let image = board.assemble(code, "");
        let run = board
            .bench
            .run(&Program::new(&image.bytes, 30_000))
            .unwrap();
        assert_eq!(run.ending, ending);
        assert!(run.problem().unwrap().starts_with("time-out: "));
    }
}
