//! Stands in for the VHDL operators of a floating-point unit, which Verilator cannot read.
//!
//! All else in the unit stays the tree's own: its pipe, its conversions and its compares.

use askama::Template;
use itertools::Itertools;

use crate::cores::nuplus::tree::{FlopocoEntity, float_pipes, flopoco_entities, system_top};
use crate::host::{FileSet, Result};
use crate::verilog::hierarchy::{Connections, Hierarchy};

/// The reference core's arithmetic, as a package called `float_arithmetic`.
const ARITHMETIC: &str =
    include_str!("../../../../testbench/nuplus/core/hdl/common/float_arithmetic.sv");
/// The results that a stand-in can hold back.
const SLOTS: u32 = 64;

/// How a built core computes with floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// It has no floating-point unit.
    Absent,
    /// With its own sources.
    Native,
    /// With a model in place of each FloPoCo adder, multiplier and divider.
    StandIn,
    /// Not at all: its unit needs a module that Verilator cannot read, and was left empty.
    Shell,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Between IEEE 754 and FloPoCo's own format. The stand-ins keep IEEE 754 throughout.
    Conversion,
    Operator(char),
    /// The stock core names these only in branches that it does not build.
    Double,
}

impl Role {
    fn of(entity: &FlopocoEntity, connections: &Connections) -> Option<Role> {
        let (kind, format) = entity.name.split_once('_')?;
        if format.contains("11_52") {
            return Some(Role::Double);
        }
        let role = match (kind, entity.depth) {
            ("InputIEEE" | "OutputIEEE", 0) => Role::Conversion,
            ("FPAdd", 1..SLOTS) => Role::Operator('+'),
            ("FPMult", 1..SLOTS) => Role::Operator('*'),
            ("FPDiv", 1..SLOTS) => Role::Operator('/'),
            _ => return None,
        };
        let is_known = |port: &String| ["clk", "rst", "ce", "X", "Y", "R"].contains(&port.as_str());
        (format.starts_with("8_23") && connections.ports.iter().all(is_known)).then_some(role)
    }
}

struct StandIn {
    entity: FlopocoEntity,
    role: Role,
    connections: Connections,
}

#[derive(Template)]
#[template(path = "nuplus/bench/floats.sv", escape = "none")]
struct Declarations {
    arithmetic: String,
    modules: Vec<StandIn>,
}

/// A module for each FloPoCo entity that the floating-point pipe uses. `None` if it uses no operator
/// in the way that is known here.
pub(super) fn stand_ins(sources: &FileSet, hierarchy: &Hierarchy) -> Result<Option<String>> {
    let (_, core) = system_top(hierarchy)?;
    let pipes = float_pipes(hierarchy, core).into_iter();
    let users = pipes
        .flat_map(|pipe| hierarchy.below(pipe, &[]))
        .collect_vec();
    let stand_in = |entity: FlopocoEntity| {
        let mut connections = Connections::default();
        for user in users
            .iter()
            .filter(|user| hierarchy.mentions(user, &entity.name))
        {
            hierarchy.find_connections(user, &entity.name, &mut connections);
        }
        let is_needed =
            !connections.ports.is_empty() && hierarchy.module(&entity.name, "").is_none();
        let role = Role::of(&entity, &connections).filter(|_| is_needed)?;
        Some(StandIn {
            entity,
            role,
            connections,
        })
    };
    let entities = flopoco_entities(sources)
        .into_iter()
        .unique_by(|entity| entity.name.clone());
    let modules = entities.filter_map(stand_in).collect_vec();
    // With a conversion of its own, the tree would hand an operator FloPoCo's format.
    let converts = |way: &str| {
        modules
            .iter()
            .any(|it| it.role == Role::Conversion && it.entity.name.starts_with(way))
    };
    if !converts("Input") || !converts("Output") {
        return Ok(None);
    }
    let arithmetic = ARITHMETIC.replace("float_arithmetic", "misoforge_floats");
    Ok(Some(
        Declarations {
            arithmetic,
            modules,
        }
        .render()?,
    ))
}
