//! The assembler and the simulator, against words and values worked out elsewhere.

use misoforge::cores::Core;
use misoforge::cores::nuplus::isa::{
    AluOp, Cause, Custom, Instruction, Isa, Machine, Reg, Shape, assemble,
};
use misoforge::host::Source;
use misoforge::{dfg, extension};

const END: &str = "movei s50, 2\nmovei s51, 11\nwrite_cr s50, s51\n";

fn custom(name: &str, opcode: u8, expr: &str, scalar: bool, vector: bool) -> Custom {
    let dfg::c::Expression {
        graph, immediate, ..
    } = dfg::c::parse(expr, None).unwrap();
    let built_for = match (scalar, vector) {
        (true, true) => extension::BuiltFor::Both,
        (true, false) => extension::BuiltFor::Scalar,
        (false, _) => extension::BuiltFor::Vector,
    };
    Custom::new(name, opcode, graph, immediate, built_for)
}

fn extended() -> Isa {
    Isa {
        customs: vec![
            custom("crp", 63, "a[lane + 1] * b", false, true),
            custom("mix", 46, "(a + b) * c - d", true, true),
            custom("turn", 26, "rotl(a, imm)", true, false),
            custom("dot", 47, "sum(a * b)", false, true),
        ],
        staging_opcode: Some(51),
        signature: 0x5167_0001,
    }
}

fn words(text: &str) -> Vec<u32> {
    let image = assemble(text, &extended()).unwrap();
    image.bytes[0x400..]
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| u32::from_le_bytes(bytes))
        .collect()
}

fn run<'a>(isa: &'a Isa, text: &str, threads: usize) -> Result<Machine<'a>, Cause> {
    let mut machine = Machine::new(isa, Shape::default(), &assemble(text, isa).unwrap().bytes);
    machine.run(threads, 10_000).map_err(|fault| fault.cause)?;
    Ok(machine)
}

#[test]
fn gives_the_words_of_the_toolchain() {
    for (text, word) in [
        ("add s1,s2,s3", 0x040420c0),
        ("add.m v1,v2,s3", 0x040420cd),
        ("crp v1,v2,v3", 0x3f0420ce),
        ("addi s1,s2,-1", 0x44042ff8),
        ("moveih s2,0xffff", 0x610bfffc),
        ("store32 s1,4(s2)", 0xa2042020),
        ("write_cr s2,s3", 0x6c083000),
        ("bnez s2,-8", 0x760bfff8),
        ("jret", 0x73000000),
    ] {
        assert_eq!(words(text), [word], "{text}");
    }
}

#[test]
fn words_and_text_both_give_the_instruction_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut reassembled = 0;
    for instruction in (0..20_000).filter_map(|_| Instruction::decode(random.u32(..))) {
        assert_eq!(Instruction::decode(instruction.encode()), Some(instruction));
        if let Ok(image) = assemble(&instruction.to_string(), &Isa::default()) {
            let again =
                Instruction::decode(u32::from_le_bytes(image.bytes[0x400..].as_chunks().0[0]));
            assert_eq!(again.unwrap().to_string(), instruction.to_string());
            reassembled += 1;
        }
    }
    assert!(reassembled > 5000, "{reassembled}");
}

#[test]
fn four_inputs_become_a_staging_pair() {
    assert_eq!(
        words("mix s1, s2, s3, s4, v5"),
        words("stage s4, v5\nmix s1, s2, s3")
    );
}

#[test]
fn refuses_with_the_line_and_the_cause() {
    for (text, cause) in [
        ("turn v1, v2, 3", "was not built"),
        ("crp s1, s2, s3", "was not built"),
        ("addi s1, s2, 256", "outside -256 to 255"),
        ("jmp nowhere", "not defined"),
        ("x: x: nop", "twice"),
        ("move v59, v1", "side effects"),
        ("cmpeq v1, v2, v3", "writes a scalar"),
        ("load32 v1, 0(s2)", "wrong register file"),
        ("add s1, s2", "no instruction"),
        (".zero 0xffffffff", "must be from"),
    ] {
        let error = assemble(&format!("nop\r\n{text}"), &extended())
            .unwrap_err()
            .to_string();
        assert!(
            error.starts_with("line 2") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn threads_loop_call_and_store() {
    let text = format!(
        "movei s1, 2\n read_cr s1, s1\n addi s2, s1, 1\n movei s3, 0
         again: jmpsr accumulate\n subi s2, s2, 1\n bnez s2, again
         li s4, sums\n shli s1, s1, 2\n add s4, s4, s1\n store32 s3, (s4)\n {END}
         accumulate: add s3, s3, s2\n jret
         .org 0x800\n sums: .zero 32"
    );
    let isa = Isa::default();
    let machine = run(&isa, &text, 8).unwrap();
    let sums: Vec<u32> = (0..8)
        .map(|thread| machine.word(0x800 + 4 * thread))
        .collect();
    assert_eq!(sums, [1, 3, 6, 10, 15, 21, 28, 36]);
    assert_eq!(machine.count(0x410), 36);
}

#[test]
fn vectors_follow_the_mask_and_customs_their_graphs() {
    let text = format!(
        "movei rm, 0xffff\n li s1, ramp\n load_v16i32 v1, (s1)\n cmplti s2, v1, 3
         move rm, s2\n movei v2, 9\n crp v3, v1, v2\n dot s3, v1, v1
         movei s4, 5\n mix s5, s4, s4, s4, s2\n turn s6, s4, -1\n custom26 v2, v1, 1
         li s7, 0x80000000\n ashri s7, s7, 40\n {END}
         .align 64\n ramp: .word 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
    );
    let isa = extended();
    let machine = run(&isa, &text, 1).unwrap();
    let thread = &machine.threads()[0];
    assert_eq!(
        [2, 3, 5, 6, 7].map(|index| thread.read(Reg::s(index), 0)),
        [0b111, 5, 43, 0x8000_0002, 0x00ff_ffff]
    );
    assert_eq!(
        [0, 1, 2, 3].map(|lane| thread.read(Reg::v(3), lane)),
        [9, 18, 27, 0]
    );
    assert_eq!(
        thread.read(Reg::v(2), 1),
        0,
        "a form that was not built gives 0"
    );
}

fn with_state() -> Isa {
    let text = r#"
        state.acc.type = "u64"
        instruction = [
            { name = "mac", expr = "acc += (uint64_t)a * b + c;" },
            { name = "bump", expr = "acc += a + imm;" },
            { name = "high", expr = "acc >> 32" },
            { name = "tick", expr = "acc += 1;" },
            { name = "spread", form = "vector", expr = "acc += lane;" },
        ]"#;
    let config = extension::Config::from_toml("test", Source::new("test.toml", text)).unwrap();
    let room = Core::new(None, None).room().unwrap();
    Isa::of(&config.check(&room).unwrap())
}

#[test]
fn unused_operands_are_not_written() {
    let isa = with_state();
    // The low 24 bits: the three register numbers, and the vector flags in bits 3 to 1.
    for (text, fields) in [
        ("mac s1, s2", 0x00_1080),
        ("mac s1, v2", 0x00_108a),
        ("bump v1, 3", 0x00_101e),
        ("high s3", 0x0c_0000),
        ("high v3", 0x0c_000c),
        ("tick", 0),
        ("tick.v", 0x00_000c),
    ] {
        let image = assemble(text, &isa).unwrap();
        let word = u32::from_le_bytes(image.bytes[0x400..].try_into().unwrap());
        assert_eq!(word & 0xff_ffff, fields, "{text}");
        assert_eq!(isa.disassemble(Instruction::decode(word).unwrap()), text);
    }
    for (text, cause) in [
        ("mac s1", "takes no destination and 3 sources"),
        ("high s1, s2", "takes a destination and no source"),
        ("high.v v1", "takes no `.v`"),
        ("spread", "it has vector, which is written `spread.v`"),
    ] {
        let error = assemble(text, &isa).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn each_thread_and_lane_has_its_own_state() {
    let isa = with_state();
    let swap = &isa.customs.last().unwrap().name;
    let text = format!(
        "movei s0, 2\n read_cr s1, s0\n li s2, 0x80000000\n movei rm, 6\n mac s1, s2, s0
         tick\n spread.v\n tick.v\n movei rm, 0xffff\n high s3\n {swap} v4, v9, s9\n {END}"
    );
    let machine = run(&isa, &text, 4).unwrap();
    for (id, thread) in (0..4).zip(machine.threads()) {
        assert_eq!(thread.read(Reg::s(0), 0), 2, "no register is written");
        assert_eq!(thread.read(Reg::s(3), 0), id / 2);
        let low = [0, 1, 2, 3].map(|lane| thread.read(Reg::v(4), lane));
        assert_eq!(low, [id << 31 | 3, 2, 3, 0]);
    }
}

#[test]
fn stops_with_a_reason() {
    let isa = Isa::default();
    for (text, cause) in [
        ("spin: jmp spin", Cause::StepLimit(10_000)),
        (
            "load32 s1, 2(s0)",
            Cause::Misaligned {
                address: 2,
                bytes: 4,
            },
        ),
        ("load32 s1, -4(s0)", Cause::OutsideMemory(0xffff_fffc)),
        ("custom46 s1, s1, s1", Cause::Undefined(0x2e04_1040)),
        ("nop", Cause::NoInstruction),
    ] {
        assert_eq!(run(&isa, text, 1).err(), Some(cause));
    }
}

#[test]
fn only_whole_mnemonics_are_taken() {
    for name in [
        "ADD",
        "addi",
        "stage",
        "load32_u8",
        "store32_16",
        "load_v16i32_scratchpad",
        "fadd",
    ] {
        assert!(misoforge::cores::nuplus::isa::is_mnemonic(name), "{name}");
    }
    for name in ["addsat", "store32_swap", "load32x", "load_value"] {
        assert!(!misoforge::cores::nuplus::isa::is_mnemonic(name), "{name}");
    }
}

#[test]
fn floats_are_those_of_the_host_but_for_the_defects() {
    let mut rng = fastrand::Rng::with_seed(14);
    for _ in 0..10_000 {
        let [a, b] = [(); 2].map(|()| (rng.f32() - 0.5) * 2f32.powi(rng.i32(-20..20)));
        for (op, result) in [
            (AluOp::FAdd, a + b),
            (AluOp::FSub, a - b),
            (AluOp::FMul, a * b),
            (AluOp::FDiv, a / b),
        ] {
            assert_eq!(
                op.apply(a.to_bits(), b.to_bits()),
                result.to_bits(),
                "{op:?} {a} {b}"
            );
        }
    }
    let to_int = |value: f32| AluOp::FloatToInt.apply(value.to_bits(), 0) as i32;
    assert_eq!(
        [-127.9, 128.0, -255.9, 256.0, -1e10].map(to_int),
        [-127, 0, 0, 256, i32::MAX]
    );
    let from_int = |value: i32| f32::from_bits(AluOp::IntToFloat.apply(value as u32, 0)) as i64;
    assert_eq!(
        [0, -3, i32::MIN, 0x100_0003, i32::MAX, 0x3ff_fffb].map(from_int),
        [0, -3, -1 << 31, 0x100_0004, 1 << 30, 0x7ff_fff8]
    );
    assert_eq!(AluOp::FGt.apply((-2f32).to_bits(), (-1f32).to_bits()), 1);
}

#[test]
fn a_deadlock_names_its_barrier_and_a_spin_on_a_flag_ends() {
    let isa = Isa::default();
    let barrier = format!("movei s1, 42\n movei s2, 7\n barrier_core s1, s2\n {END}");
    assert!(run(&isa, &barrier, 8).is_ok());
    let deadlock = Cause::Deadlock { id: 42, missing: 3 };
    assert_eq!(run(&isa, &barrier, 5).err(), Some(deadlock));
    let spin = format!(
        "movei s1, 2\n read_cr s1, s1\n beqz s1, wait\n store32 s1, 64(s0)
         wait: load32 s2, 64(s0)\n beqz s2, wait\n {END}"
    );
    assert!(run(&isa, &spin, 2).is_ok());
}

#[test]
fn the_scratchpad_is_known_but_stops_a_run() {
    for (text, word) in [
        ("load32_scratchpad s1, 4(s2)", 0x8204_2022),
        ("store_v16i8_scratchpad v1, 0(s2)", 0xa404_2002),
        ("loadg32_scratchpad v1, (v2)", 0x9004_2002),
        ("stores32_scratchpad v1, (v2)", 0xaa04_2002),
    ] {
        assert_eq!(words(text), [word]);
        assert_eq!(Instruction::decode(word).unwrap().to_string(), text);
        assert_eq!(run(&Isa::default(), text, 1).err(), Some(Cause::Scratchpad));
    }
}
