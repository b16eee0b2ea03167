//! Enumeration against brute force, and each fault of aise's.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;
use itertools::Itertools;
use misoforge::cores::nuplus::cost::COST_MODEL;
use misoforge::dfg::canonical::canonical;
use misoforge::dfg::{Builder, postfix};
use misoforge::explore::{Cap, Limits, Scope, enumerate};
use misoforge::llvm::ir::{Function, Value};

use crate::support::{function, module, random_block};

fn forms_of(ir: &str, limits: Limits) -> Vec<String> {
    let found = enumerate(&Scope::new(&module(ir), &[]).unwrap(), &COST_MODEL, limits);
    assert!(found.caps.is_empty());
    found.forms
}

fn forms(body: &str) -> Vec<String> {
    let declarations = "declare i32 @llvm.fshl.i32(i32, i32, i32)\ndeclare i32 @g(i32)\n";
    forms_of(&(function(body) + declarations), Limits::default())
}

/// Tries every subset of the operators, and every subset of its constants.
fn brute_force(function: &Function, limits: Limits) -> BTreeSet<String> {
    let insts = &function.insts;
    let users =
        |id| (0..insts.len()).filter(move |&user| insts[user].operands.contains(&Value::Inst(id)));
    let mut forms = BTreeSet::new();
    for subset in (0..insts.len())
        .filter(|&id| insts[id].op.operator().is_some())
        .powerset()
        .skip(1)
    {
        let (&root, inner) = subset.split_last().unwrap();
        if !inner
            .iter()
            .all(|&id| users(id).next().is_some() && users(id).all(|user| subset.contains(&user)))
        {
            continue;
        }
        let mut depths = HashMap::from([(root, 0)]);
        for &id in inner.iter().rev() {
            depths.insert(id, users(id).map(|user| depths[&user] + 1).max().unwrap());
        }
        let leaves = subset.iter().flat_map(|&id| &insts[id].operands).unique();
        let leaves = leaves.filter(|leaf| !matches!(leaf, Value::Inst(id) if subset.contains(id)));
        let (constants, variables): (Vec<&Value>, Vec<&Value>) =
            leaves.partition(|leaf| leaf.signed().is_some());
        for chosen in constants.iter().copied().powerset() {
            let is_stock = inner.is_empty() && chosen.len() == constants.len();
            let is_deep = depths
                .values()
                .any(|&depth| depth > limits.max_depth.unwrap_or(u32::MAX));
            if is_stock || is_deep || variables.len() + chosen.len() > limits.max_inputs {
                continue;
            }
            let mut builder = Builder::new();
            let mut nodes = HashMap::new();
            for &constant in &constants {
                nodes.insert(
                    *constant,
                    builder.constant(constant.signed().unwrap() as u64, 32),
                );
            }
            for (index, &input) in variables.iter().chain(&chosen).enumerate() {
                nodes.insert(*input, builder.input(index as u8, 32));
            }
            for &id in &subset {
                let [x, y] = [0, 1].map(|at| nodes[&insts[id].operands[at]]);
                nodes.insert(
                    Value::Inst(id),
                    builder.binary(insts[id].op.operator().unwrap(), x, y),
                );
            }
            let form = canonical(&builder.finish(nodes[&Value::Inst(root)])).graph;
            forms.extend((form.node_count() > 1).then(|| postfix::print(&form)));
        }
    }
    forms
}

#[test]
fn enumeration_equals_brute_force() {
    let mut total = 0;
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let ir = random_block(&mut rng, &["add", "sub", "xor", "and", "shl"], 11);
        let limits = Limits {
            max_inputs: 1 + seed as usize % 6,
            max_depth: (seed % 5 == 0).then(|| rng.u32(0..4)),
        };
        let found = forms_of(&ir, limits);
        assert!(found.iter().all_unique());
        total += found.len();
        assert_eq!(
            BTreeSet::from_iter(found),
            brute_force(&module(&ir).functions[0], limits),
            "{limits:?}\n{ir}"
        );
    }
    assert!(total > 3000, "{total}");
}

#[test]
fn signedness_is_kept() {
    for (signed, unsigned) in [("sdiv", "udiv"), ("srem", "urem"), ("ashr", "lshr")] {
        let with = |op| {
            forms(&format!(
                "%x = {op} i32 %a, %b; %y = add i32 %x, %c; ret i32 %y"
            ))
        };
        assert!(
            with(signed)
                .iter()
                .all(|form| !with(unsigned).contains(form))
        );
    }
    let with = |op| {
        forms(&format!(
            "%x = icmp {op} i32 %a, %b; %y = zext i1 %x to i32; ret i32 %y"
        ))
    };
    assert_eq!(
        (with("slt"), with("ult")),
        (
            vec!["$1 $2 < zext".to_owned()],
            vec!["$1 $2 <u zext".to_owned()]
        )
    );
}

#[test]
fn widths_are_kept_and_casts_fuse() {
    let found = forms(
        "%x = trunc i32 %a to i8; %y = trunc i32 %b to i8; %s = add i8 %x, %y; %r = sext i8 %s to i32; ret i32 %r",
    );
    assert!(
        found.contains(&"$1 trunc:8 $2 trunc:8 +:8 sext".to_owned()),
        "{found:?}"
    );
    assert!(!found.iter().any(|form| form.contains("+ ")));
}

#[test]
fn values_wider_than_a_register_stay_inside() {
    let found = forms(
        "%x = zext i32 %a to i64; %y = zext i32 %b to i64; %m = mul i64 %x, %y; %h = lshr i64 %m, 32; %r = trunc i64 %h to i32; ret i32 %r",
    );
    assert_eq!(found, ["$1 zext:64 $2 zext:64 *:64 32:64 >>>:64 trunc"]);
}

#[test]
fn floats_memory_and_calls_do_not_fuse() {
    let floats = "%x = sitofp i32 %a to float; %y = fadd float %x, %x; %z = fmul float %y, %x; %i = fptosi float %z to i32";
    assert!(forms(&format!("{floats}; %l = load i32, ptr %p; %s = add i32 %l, %i; %r = call i32 @g(i32 %s); %t = xor i32 %r, %b; ret i32 %t")).is_empty());
}

#[test]
fn vectors_fuse_lane_by_lane() {
    let body = "%v = load <2 x i16>, ptr %p; %x = shl <2 x i16> %v, <i16 3, i16 3>; %y = add <2 x i16> %x, <i16 1, i16 2>; store <2 x i16> %y, ptr %p; ret i32 0";
    assert!(
        forms(body).contains(&"$1 trunc:16 3:16 <<:16 $2 trunc:16 +:16 zext".to_owned()),
        "{:?}",
        forms(body)
    );
}

#[test]
fn the_order_of_a_division_is_kept() {
    let first = forms("%x = sdiv i32 %a, %b; %y = mul i32 %x, %c; ret i32 %y");
    let second = forms("%x = mul i32 %a, %c; %y = sdiv i32 %x, %b; ret i32 %y");
    assert_eq!(
        (
            first.last().unwrap().as_str(),
            second.last().unwrap().as_str()
        ),
        ("$1 $2 / $3 *", "$1 $2 * $3 /")
    );
}

#[test]
fn intrinsics_and_addresses_fuse() {
    let unary = ["bswap", "ctpop", "bitreverse"].map(|name| (name, "i32 %x", "i32"));
    let flagged = ["abs", "ctlz", "cttz"].map(|name| (name, "i32 %x, i1 false", "i32, i1"));
    let binary = [
        "smin", "umin", "smax", "umax", "uadd.sat", "sadd.sat", "usub.sat", "ssub.sat",
    ]
    .map(|name| (name, "i32 %x, i32 %c", "i32, i32"));
    let funnel = ["fshl", "fshr"].map(|name| (name, "i32 %x, i32 %x, i32 7", "i32, i32, i32"));
    let mut fused = BTreeSet::new();
    for (name, arguments, types) in [&unary[..], &flagged, &binary, &funnel].concat() {
        let body =
            format!("%x = or i32 %a, %b; %y = call i32 @llvm.{name}.i32({arguments}); ret i32 %y");
        let found = forms_of(
            &format!("{}declare i32 @llvm.{name}.i32({types})", function(&body)),
            Limits::default(),
        );
        assert!(
            fused.insert(
                found
                    .into_iter()
                    .find(|form| form.contains('|'))
                    .expect(name)
            )
        );
    }
    let found = forms(
        "%i = and i32 %a, 255; %q = getelementptr i32, ptr %p, i32 %i; %r = load i32, ptr %q; ret i32 %r",
    );
    assert!(
        found.contains(&"$1 255 & 2 << $2 +".to_owned()),
        "{found:?}"
    );
}

#[test]
fn mirrored_compares_and_regrouped_sums_count_once() {
    let compare = |test| {
        forms(&format!(
            "%x = icmp {test}; %y = select i1 %x, i32 %c, i32 %d; ret i32 %y"
        ))
    };
    assert_eq!(compare("slt i32 %a, %b"), compare("sgt i32 %b, %a"));
    let chained = forms("%x = sub i32 %a, %b; %y = sub i32 %x, %c; ret i32 %y");
    assert_eq!(
        chained,
        forms("%x = add i32 %b, %c; %y = sub i32 %a, %x; ret i32 %y")
    );
    assert_eq!(chained.len(), 1);
}

#[test]
fn a_value_that_feeds_its_own_phi_is_a_root_and_never_inner() {
    let found = forms(
        "entry: br label %loop; loop: %s = phi i32 [%a, %entry], [%y, %loop]; %x = xor i32 %s, %b; %y = add i32 %x, %c; \
         %z = icmp eq i32 %y, %d; br i1 %z, label %loop, label %end; end: ret i32 0",
    );
    assert_eq!(found, ["$1 $2 ^ $3 +"]);
}

#[test]
fn undef_is_an_input() {
    assert_eq!(
        forms("%x = xor i32 %a, undef; %y = add i32 %x, poison; ret i32 %y"),
        ["$1 $2 ^ @1 +"]
    );
}

#[test]
fn each_constant_is_wired_and_an_input() {
    let found = forms("%x = shl i32 %a, 3; %y = add i32 %x, 9; ret i32 %y");
    for form in [
        "$1 3 << 9 +",
        "$1 $2 << 9 +",
        "$1 3 << $2 +",
        "$1 $2 << $3 +",
    ] {
        assert!(found.contains(&form.to_owned()), "{form}");
    }
}

#[test]
fn a_cap_is_reported() {
    let steps = (0..12).map(|step| {
        format!(
            "%v{} = {} i32 %v{step}, {};",
            step + 1,
            ["xor", "add"][step % 2],
            step + 1
        )
    });
    let ir = function(&format!(
        "%v0 = or i32 %a, %a; {} ret i32 %v12",
        steps.format("")
    ));
    let limits = Limits {
        max_inputs: 6,
        max_depth: None,
    };
    let found = enumerate(&Scope::new(&module(&ir), &[]).unwrap(), &COST_MODEL, limits);
    assert_eq!(Vec::from_iter(found.caps), [Cap::Constants]);
}
