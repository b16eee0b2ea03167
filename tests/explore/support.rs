//! Random graphs and programs.

use std::fmt::Write;
use std::path::Path;

use fastrand::Rng;
use misoforge::cores::Core;
use misoforge::datapath::CostModel;
use misoforge::dfg::{Builder, Graph, NodeId, Op};
use misoforge::llvm::Purpose;
use misoforge::llvm::ir::Module;
use misoforge::llvm::{Input, Program};

pub fn aise_model() -> CostModel {
    CostModel::load(Path::new("configs/cost/aise.toml")).unwrap()
}

pub fn load(suffix: &str, text: &str) -> Program {
    let file = tempfile::Builder::new().suffix(suffix).tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    let input = Input {
        files: vec![file.path().into()],
        ..Input::default()
    };
    Core::new(None, None)
        .load(&input, Purpose::AsWritten)
        .unwrap()
}

pub fn program(ir: &str) -> Program {
    load(".ll", ir)
}

pub fn module(ir: &str) -> Module {
    program(ir).module()
}

/// A function of four `i32`s, `%a` to `%d`, and a pointer `%p`, on a 32-bit target.
pub fn function(body: &str) -> String {
    format!(
        "target datalayout = \"e-p:32:32\"\n\
         define i32 @f(i32 %a, i32 %b, i32 %c, i32 %d, ptr %p) {{\n{}\n}}\n",
        body.replace(';', "\n")
    )
}

pub fn interesting(rng: &mut Rng) -> u64 {
    let near = |rng: &mut Rng, value: u64| value.wrapping_add(rng.u64(0..3)).wrapping_sub(1);
    match rng.u8(0..4) {
        0 => rng.u64(0..34),
        1 => {
            let bit = rng.choice([0, 7, 8, 15, 16, 31, 32, 63]).unwrap();
            near(rng, 1 << bit)
        }
        2 => near(rng, 0),
        _ => rng.u64(..),
    }
}

/// A graph of the given operators and widths, on 32-bit registers.
/// Each seed draws one operator, so that a failing graph shrinks by losing seeds.
pub fn graph_of(seeds: &[u64], ops: &[Op], widths: &[u8], inputs: u8) -> Graph {
    let mut builder = Builder::new();
    let mut values: Vec<NodeId> = (0..inputs).map(|index| builder.input(index, 32)).collect();
    for &seed in seeds {
        let rng = &mut Rng::with_seed(seed);
        let (op, width) = (*rng.choice(ops).unwrap(), *rng.choice(widths).unwrap());
        let mut operand = |position: usize, width: u8| {
            let recent = values
                .len()
                .saturating_sub(if position == 0 { 2 } else { 99 });
            match rng.u8(0..4) {
                0 if position > 0 || rng.u8(0..8) == 0 => builder.constant(interesting(rng), width),
                _ => builder.resize(values[rng.usize(recent..values.len())], width, rng.bool()),
            }
        };
        let operands: Vec<NodeId> = (0..op.arity())
            .map(|at| {
                operand(
                    at,
                    if (op, at) == (Op::Select, 0) {
                        1
                    } else {
                        width
                    },
                )
            })
            .collect();
        let width = if op.is_comparison() { 1 } else { width };
        if builder.is_well_typed(op, width, &operands) {
            values.push(builder.add(op, width, &operands));
        }
    }
    builder.finish(values[values.len() - 1]).on_registers(32)
}

/// One block of `size` binary operators on `i32`, with some of its values stored.
pub fn random_block(rng: &mut Rng, ops: &[&str], size: usize) -> String {
    let mut values: Vec<String> = ["%a", "%b", "%c", "%d"].map(String::from).into();
    let mut unused = Vec::new();
    let mut body = String::new();
    for index in 0..size {
        let mut operand = |may_be_constant: bool| match rng.u8(0..6) {
            0 if may_be_constant => rng.u8(1..4).to_string(),
            0..4 if !unused.is_empty() => unused.swap_remove(rng.usize(..unused.len())),
            _ => values[rng.usize(..values.len())].clone(),
        };
        let (x, y) = (operand(false), operand(true));
        let name = format!("%v{index}");
        match rng.u8(0..10) {
            0 => write!(
                body,
                "store i32 {x}, ptr %p; {name} = load volatile i32, ptr %p;"
            ),
            _ => write!(body, "{name} = {} i32 {x}, {y};", rng.choice(ops).unwrap()),
        }
        .unwrap();
        values.push(name.clone());
        unused.push(name);
    }
    unused
        .iter()
        .for_each(|name| write!(body, "store i32 {name}, ptr %p;").unwrap());
    function(&(body + "ret i32 0"))
}
