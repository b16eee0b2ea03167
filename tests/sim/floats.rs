//! Floating point on the core and in the simulator, and the stand-in for a tree's VHDL.

use misoforge::cores::nuplus::bench::Floats;
use misoforge::cores::nuplus::isa::AluOp;
use misoforge::cores::nuplus::tree::Tree;
use misoforge::host::FileSet;

use crate::common::{Sandbox, reference_files};
use crate::support::{Board, edited, example, table};

/// As floats: zeros, denormals, limits, and the edges of `ftoi`. As integers: those of `itof`.
const EDGES: [u32; 32] = [
    0,
    0x8000_0000,
    1,
    0x003f_ffff,
    0x0040_0000,
    0x807f_ffff,
    0x0080_0000,
    0x0080_0001,
    0x3f00_0000,
    0x3f80_0000,
    0xbf80_0000,
    0x3f80_0001,
    0xc000_0000,
    0x4040_0000,
    0x3380_0000,
    0x3fff_ffff,
    0x42ff_ffff,
    0x4300_0000,
    0xc37f_0000,
    0x4380_0000,
    0x4f00_0000,
    0xcf00_0000,
    0x4f7f_ffff,
    0xcf80_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0xff80_0000,
    0x7fc0_0000,
    0x7fff_ffff,
    0x03ff_fffb,
    0xfe00_0001,
    !0,
];

fn float_ops() -> impl Iterator<Item = AluOp> {
    AluOp::ALL.iter().copied().filter(|op| op.is_float())
}

fn sources(op: AluOp, a: &str, b: &str) -> String {
    if op.is_unary() {
        a.into()
    } else {
        format!("{a}, {b}")
    }
}

/// Runs `op` on each pair of `values` as vectors, and on some as scalars.
fn compare_with_simulator(board: &Board, op: AluOp, values: &[u32]) {
    let (name, bytes) = (op.mnemonic(), 4 * values.len());
    let (result, store) = if op.gives_scalar() {
        ("s4", "store32")
    } else {
        ("v4", "store_v16i32")
    };
    let code = format!(
        "li s10, values\n li s12, values+{bytes}\n move s20, s50
         outer: load32 s2, 0(s10)\n li s11, values
         inner: load_v16i32 v1, 0(s11)\n load32 s1, 20(s11)
         {name} {result}, {}\n {name} s5, {}
         {store} {result}, 0(s20)\n store32 s5, 64(s20)\n flush s20\n addi s20, s20, 64\n flush s20
         addi s20, s20, 64\n addi s11, s11, 64\n cmplt s3, s11, s12\n bnez s3, inner
         addi s10, s10, 4\n cmplt s3, s10, s12\n bnez s3, outer",
        sources(op, "v1", "s2"),
        sources(op, "s2", "s1"),
    );
    let words = 2 * values.len() * values.len();
    let data = format!(
        ".zero {}\n{}",
        4 * words,
        table("values", values.iter().copied())
    );
    println!("{name}");
    let results = board.run_threads(1, &code, &data, words as u32);
    assert!(results.iter().any(|&word| word != 0));
}

#[test]
fn every_float_instruction_agrees_with_the_simulator() {
    let board = Board::new(&example("example"));
    let mut rng = fastrand::Rng::with_seed(14);
    let ordinary = std::iter::repeat_with(|| ((rng.f32() - 0.5) * 600.0).to_bits());
    let values: Vec<_> = EDGES.into_iter().chain(ordinary).take(48).collect();
    for op in float_ops() {
        compare_with_simulator(&board, op, &values);
    }
}

#[test]
fn float_timings_are_those_of_the_real_core() {
    let board = Board::new(&example("example"));
    let measured: Vec<_> = float_ops()
        .map(|op| {
            let first = format!("{} s1, {}", op.mnemonic(), sources(op, "s8", "s8"));
            board.distance(&format!("{first}\n second: add s2, s1, s8"))
        })
        .collect();
    assert_eq!(measured, [12, 12, 9, 24, 8, 8, 8, 8, 8, 8, 13, 11]);
    assert_eq!(measured, Vec::from_iter(float_ops().map(AluOp::delay)));
    for (pair, cycles) in [
        ("fdiv s1, s8, s8\n second: fdiv s2, s8, s8", 1),
        // These would end in the same cycle.
        ("fadd s1, s8, s8\n second: ftoi s2, s8", 2),
        ("fmul s1, s8, s8\n second: cmpfeq s2, s8, s8", 2),
    ] {
        assert_eq!(board.distance(pair), cycles, "{pair}");
    }
}

#[test]
fn eight_threads_share_the_float_pipe() {
    let code = "
        movei s10, 2\n read_cr s10, s10\n shli s11, s10, 2\n add s11, s11, s50
        addi s1, s10, 1\n itof s1, s1\n move s2, s1\n move s3, s1\n movei s9, 20\n movei s12, 0
        again: fdiv s4, s2, s1\n fadd s2, s2, s1\n fmul s5, s1, s1\n cmpfgt s6, s2, s5\n itof s7, s9
        ftoi s8, s4\n add s12, s12, s8\n xor s12, s12, s6\n fsub s3, s3, s7\n subi s9, s9, 1\n bnez s9, again
        store32 s12, 0(s11)\n store32 s3, 32(s11)\n movei s21, 7\n barrier_core s21, s21";
    let words = Board::new(&example("example")).run_threads(8, code, "", 16);
    let differences: Vec<_> = words[8..]
        .iter()
        .map(|&word| f32::from_bits(word))
        .collect();
    assert_eq!(
        differences,
        Vec::from_iter((1..=8).map(|start| start as f32 - 210.0))
    );
}

#[test]
fn a_tree_has_an_fpu_unless_its_system_leaves_it_out() {
    let has_fpu = |files: &FileSet| Tree::from_files(files.clone(), None).unwrap().has_fpu();
    let stock = reference_files();
    assert!(has_fpu(&stock));
    let off_by_default = edited(&stock, "nuplus_core.sv", "FPU = 1", "FPU = 0");
    assert!(!has_fpu(&off_by_default));
    let given = |files: &FileSet, value: &str| {
        let instance =
            format!("localparam WANTED = `THREAD_NUMB > 4;\n nuplus_core #(.FPU({value})) u_");
        has_fpu(&edited(
            files,
            "nuplus_system.sv",
            "nuplus_core u_",
            &instance,
        ))
    };
    assert!(!given(&stock, "1'b0") && !given(&stock, "!WANTED"));
    assert!(given(&off_by_default, "WANTED"));
    let hidden = edited(
        &stock,
        "nuplus_core.sv",
        "    if (FPU)",
        "`ifdef NEVER\n if (FPU)",
    );
    assert!(!has_fpu(&edited(
        &hidden,
        "nuplus_core.sv",
        "    barrier_core u_",
        "`endif\n barrier_core u_"
    )));
}

/// The reference core, in which lane 0 divides with VHDL entities that are declared as FloPoCo's are.
fn with_vhdl_divider() -> FileSet {
    let instances = "
        wire [33:0] x, y, quotient;
        wire [31:0] divided;
        InputIEEE_8_23_to_8_23 u_x (.clk(clk), .X(opf_fecthed_op0[0]), .R(x));
        InputIEEE_8_23_to_8_23 u_y (.clk(clk), .X(opf_fecthed_op1[0]), .R(y));
        FPDiv_8_23_uid7 u_divider (.clk(clk), .rst(reset), .ce(accepted), .X(x), .Y(y), .R(quotient));
        OutputIEEE_8_23_to_8_23 u_result (.clk(clk), .X(quotient), .R(divided));
        if (0) FPDiv_11_52 u_double (.clk(clk), .X(x));
        assign due ";
    let mut files = edited(&reference_files(), "fp_pipe.sv", "assign due ", instances);
    let result =
        "<= results[now];\n if (instructions[now].op_code == DIV_FP) fp_result[0] <= divided;";
    files = edited(&files, "fp_pipe.sv", "<= results[now];", result);
    let entities = [
        ("InputIEEE_8_23_to_8_23", 0),
        ("FPDiv_8_23_uid7", 17),
        ("OutputIEEE_8_23_to_8_23", 0),
        ("FPDiv_11_52", 32),
    ]
    .map(|(name, depth)| {
        format!(
            "-- Pipeline depth: {depth} cycles\n\nlibrary ieee;\nentity {name} is\nend entity;\n"
        )
    });
    files.insert("hdl/core/operators.vhdl".into(), entities.concat().into());
    files
}

#[test]
fn vhdl_operators_get_a_stand_in_of_their_own_depth() {
    let sandbox = Sandbox::new();
    sandbox.write_tree("tree", &with_vhdl_divider());
    let board = Board::on(&example("example"), Some(sandbox.path("tree")));
    assert_eq!(board.bench.floats, Floats::StandIn);
    compare_with_simulator(&board, AluOp::FDiv, &EDGES);
}
