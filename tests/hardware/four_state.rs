//! Whole units under Icarus Verilog, with X on everything that an instruction does not read.

use std::fs;

use fastrand::Rng;
use itertools::Itertools;
use misoforge::cores::Core;
use misoforge::dfg::{Op, Store};
use misoforge::extension::{Config, Instruction};
use serde_json::Value;

use crate::common::{Run, Sandbox, examples};
use crate::units::{config, random_instruction};

const LANES: usize = 16;

/// Each lane of a register; nothing stands for X.
type Register = [Option<u32>; LANES];

/// A cycle of the stimulus, in the order in which the bench takes it apart.
fn step(header: &str, opcode: &Value, mask: Option<u64>, registers: &[Register]) -> String {
    let mask = mask.map_or("xxxx".to_owned(), |mask| format!("{mask:04x}"));
    let lanes = registers.iter().flatten().rev();
    let mut words = lanes.map(|lane| lane.map_or("x".repeat(8), |word| format!("{word:08x}")));
    let opcode = opcode.as_u64().unwrap();
    format!("{header}{opcode:02x}{mask}{}", words.join(""))
}

/// The inputs of `instruction`, with values only where the results of `lanes` read them.
fn inputs_for(instruction: &Instruction, lanes: &[usize], rng: &mut Rng) -> [Register; 4] {
    let mut inputs = [[None; LANES]; 4];
    let graph = &instruction.graph;
    for (id, node) in graph.nodes() {
        let (input, sources) = match node.op {
            Op::Input(input) => (input, (0..LANES).collect()),
            Op::Gather(input) => (input, graph.gathered_lanes(id, LANES)),
            _ => continue,
        };
        for &lane in lanes {
            inputs[usize::from(input)][sources[lane]] = Some(rng.u32(..) >> (rng.u32(..2) * 27));
        }
    }
    inputs
}

/// Runs `instruction` for some of the lanes. Gives the value that each lane must then hold.
fn issue(
    instruction: &Instruction,
    manifest: &Value,
    steps: &mut Vec<String>,
    store: &mut Store,
    rng: &mut Rng,
) -> Vec<(usize, u32)> {
    let graph = &instruction.graph;
    let form = rng
        .choice(misoforge::cores::nuplus::isa::RegisterForm::all_of(
            instruction,
        ))
        .unwrap();
    let is_scalar = !form.dst && !graph.is_sum();
    let mask = if is_scalar { 1 } else { rng.u64(1..1 << LANES) };
    let lanes = (0..LANES).filter(|lane| mask >> lane & 1 == 1);
    let lanes = lanes.collect_vec();
    let inputs = inputs_for(instruction, &lanes, rng);
    steps.push(match graph.input_count() > 2 {
        true => step("11x", &manifest["staging_opcode"], None, &inputs[2..]),
        false if rng.bool() => step("0xx", &0.into(), None, &[[None; LANES]; 2]),
        false => String::new(),
    });
    let flags = u8::from(form.dst) << 2 | u8::from(form.a) << 1 | u8::from(form.b);
    steps.push(step(
        &format!("10{flags}"),
        &listed(manifest, instruction)["opcode"],
        (graph.is_sum() || graph.has_state() && form.dst).then_some(mask),
        &inputs[..2],
    ));
    let values = inputs.map(|register| register.map(Option::unwrap_or_default));
    let results = graph.execute(&values, LANES, mask, store);
    let mut checked = if form.dst { lanes } else { vec![0] };
    checked.retain(|_| instruction.writes_register());
    checked.iter().map(|&lane| (lane, results[lane])).collect()
}

fn listed<'a>(manifest: &'a Value, instruction: &Instruction) -> &'a Value {
    let mut all = manifest["instructions"].as_array().unwrap().iter();
    all.find(|each| each["name"] == instruction.name).unwrap()
}

/// Compiles the units in `out` under Icarus, with `arguments` after them.
fn compile(sandbox: &Sandbox, arguments: &[String]) -> Run {
    // Icarus 11 takes no array of a named type as a port, so the core's vector type is flattened.
    let header = "out/core/hdl/include/nuplus_define.sv";
    let flat = sandbox.read(header).replace(
        "register_t [`HW_LANE - 1:0] ",
        "logic [`HW_LANE * 32 - 1:0] ",
    );
    sandbox.write(header, flat);
    let files = fs::read_dir(sandbox.path("out/core/hdl/core/misoforge")).unwrap();
    let mut iverilog = sandbox.command("iverilog");
    iverilog.args(["-g2012", "-Iout/core/hdl/include", "-obench"]);
    let paths = files.map(|file| file.unwrap().path());
    iverilog.args(paths.filter(|path| path.extension().is_some_and(|it| it == "sv")));
    Run::of(iverilog.args(arguments))
}

#[track_caller]
fn assert_known_and_right(sandbox: &Sandbox, path: &str) {
    let quoted = shlex::try_quote(path).unwrap();
    sandbox.run(&format!("gen {quoted} --out out")).succeeds();
    sandbox.write("four_state.sv", include_str!("four_state.sv"));
    let manifest: Value = serde_json::from_str(&sandbox.read("out/manifest.json")).unwrap();
    let config = Config::read(&sandbox.path(path)).unwrap();
    let units = Core::new(None, None).check(&config).unwrap().units;
    let rng = &mut Rng::with_seed(1);
    for unit in &units {
        // First come those that stage nothing, while the staging registers are still unwritten.
        let each = unit.instructions.iter();
        let mut order = each.clone().sorted_by_key(|it| it.inputs()).collect_vec();
        order.extend((0..3 * each.len()).filter_map(|_| rng.choice(each.clone())));
        let mut steps = Vec::new();
        let store = &mut Store::default();
        let expected = order
            .iter()
            .map(|it| issue(it, &manifest, &mut steps, store, rng));
        let expected = expected.collect_vec();
        steps.retain(|step| !step.is_empty());
        sandbox.write("stimulus.hex", steps.join("\n"));

        let stages =
            |unit: &&misoforge::extension::Unit| unit.instructions.iter().any(|each| each.staged);
        let staging = units.iter().find(stages).unwrap_or(unit);
        let timing = listed(&manifest, order[0]);
        let mut arguments = vec![
            format!("-DUNIT={}_pipe", unit.name),
            format!("-DPIPE=PIPE_{}", unit.name.to_uppercase()),
            format!("-DSTAGING_PIPE=PIPE_{}", staging.name.to_uppercase()),
            format!("-DSTEPS={}", steps.len()),
            format!("-DLATENCY={}", timing["latency"]),
            "-sfour_state".to_owned(),
            "four_state.sv".to_owned(),
        ];
        if timing["stalls"] == true {
            arguments.insert(0, "-DSTALLS".to_owned());
        }
        compile(sandbox, &arguments).succeeds();
        let printed = Run::of(sandbox.command("vvp").arg("bench")).succeeds();
        let printed = printed.stdout.lines().collect_vec();
        assert_eq!(printed.len(), order.len(), "{printed:#?}");
        for (instruction, line, lanes) in itertools::izip!(order, printed, expected) {
            let result = line.strip_prefix("1 ").expect(line);
            for (lane, value) in lanes {
                assert_eq!(
                    result[8 * (LANES - 1 - lane)..][..8],
                    format!("{value:08x}"),
                    "lane {lane} of {} in\n{}",
                    instruction.name,
                    sandbox.read(path)
                );
            }
        }
    }
}

#[track_caller]
fn assert_unit(settings: &str, instructions: &[impl AsRef<str>]) {
    let sandbox = Sandbox::new();
    sandbox.write("u.toml", config(settings, instructions));
    assert_known_and_right(&sandbox, "u.toml");
}

#[test]
fn no_example_depends_on_what_it_does_not_read() {
    for path in examples() {
        assert_known_and_right(&Sandbox::new(), path.to_str().unwrap());
    }
}

#[test]
fn a_shared_operator_borrows_no_unread_bits() {
    assert_unit("", &["a * c + b", "(a * b) & 0xffff"]);
    assert_unit("", &["a * b", "(a * a) & 0xffff", "(a * d) & 0xfffff"]);
    assert_unit(
        "latency = 3",
        &[
            "(a + b) ^ c",
            "(a + (b & 0xffff | d << 16)) >> 1",
            "(a - b) & 0xffffff",
            "a[lane + 1] * b",
            "sum((a * b) & 0xffff)",
            "((uint64_t)c << 32 | a) >> (b & 31)",
            "(a >> (b & 7)) & 0xffff",
        ],
    );
    assert_unit(
        "",
        &[
            "c / d # form = 'scalar'",
            "(a & 255) % (b & 15) # form = 'scalar'",
            "a * (b / c)",
            "(a * a) & 0xffff",
        ],
    );
}

#[test]
fn state_takes_nothing_from_idle_cycles_or_other_lanes() {
    let state = "[state.acc]\ntype = 'i64'\n[state.x]\ntype = 'u16'";
    let instructions = [
        "acc += (int64_t)(int)a * (int)b;",
        "acc >> 20",
        "x ^= c; x",
        "a + b",
    ];
    assert_unit(state, &instructions);
    assert_unit(
        state,
        &["acc = acc * a * b + 1; acc", "x += a; x # form = 'scalar'"],
    );
}

#[test]
fn no_random_unit_depends_on_what_it_does_not_read() {
    let rounds = std::env::var("MISOFORGE_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        // Costly operators of several widths, so that there is something to share.
        let instruction = |_| {
            let [x, y] = [(); 2].map(|()| rng.usize(..2));
            let [x, y] = [x, y].map(|operators| random_instruction(rng, operators));
            let operator = ["*", "*", "+", "-", "<<", ">>"][rng.usize(..6)];
            let value = format!(
                "((uint32_t){x} {operator} {y}) & {}u",
                u32::MAX >> rng.u32(..17)
            );
            match rng.u8(..8) {
                0 => format!("sum({value})"),
                1 => value + " # form = 'scalar'",
                2 => value + " # element = 'u16'",
                _ => value,
            }
        };
        let instructions = (0..6).map(instruction).collect_vec();
        assert_unit(["", "latency = 7"][rng.usize(..2)], &instructions);
    }
}

#[test]
fn a_datapath_that_is_wired_across_lanes_refuses_another_count() {
    let sandbox = Sandbox::new();
    sandbox.write("u.toml", config("", &["a[lane + 1]"]));
    sandbox.run("gen u.toml --out out").succeeds();
    let with_lanes = |lanes: usize| {
        let arguments = [
            "-su_datapath".to_owned(),
            format!("-Pu_datapath.LANES={lanes}"),
        ];
        compile(&sandbox, &arguments)
    };
    with_lanes(16).succeeds();
    let refused = with_lanes(32);
    assert!(refused.status != 0 && refused.stderr.contains("wired_for_16_lanes"));
}
