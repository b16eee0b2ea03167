//! The instruction that saves and restores a unit's state. It is written as an `expr`, so every
//! later step takes it as any other.

use itertools::Itertools;

use super::config::CHOOSE_FEWER;
use super::{BuiltFor, Config, Extension, Instruction, Room, Unit};
use crate::dfg::State;
use crate::dfg::c::{self, Context, INPUTS, Scope};
use crate::host::Result;

/// `UNIT_swap(a, b)` gives word `b` of the unit's state, and sets that word to `a`.
#[derive(Clone, Copy, Debug)]
pub struct Swap {
    /// The words of the state. A register takes one, or two with the low half first.
    pub words: usize,
    /// The words after those: the staged `c`, and perhaps `d`. They are only read, because the
    /// staging instruction restores them.
    pub staged: usize,
}

impl Swap {
    pub(super) const INPUTS: usize = 2;

    pub(super) fn name(unit: &str) -> String {
        format!("{unit}_swap")
    }
}

impl Unit {
    /// If it has a swap: the unit without it, and a unit of the swap alone, which is named after it.
    pub(crate) fn split_off_swap(&self) -> Option<(Unit, Unit)> {
        let mut own = self.clone();
        let swap = own.instructions.pop_if(|last| last.swap.is_some())?;
        let alone = Unit {
            name: swap.name.clone(),
            place: swap.place.clone(),
            latency: None,
            clock_budget: None,
            handwritten: None,
            instructions: vec![swap],
        };
        Some((own, alone))
    }
}

impl Extension {
    /// Whether `instruction` uses a function's variables that a program must set, and can.
    pub(crate) fn uses_variables(&self, instruction: &Instruction) -> bool {
        let own = instruction.graph.states();
        let mut variables = self.units.iter().flat_map(variables_of);
        variables.any(|state| own.contains(&state))
    }

    /// For each word of those variables: its unit's swap, its number there, and its initial value.
    pub(crate) fn initial_words(&self) -> Vec<(String, usize, u32)> {
        let of_unit = |unit: &Unit| {
            let words = unit.states().into_iter().flat_map(|state| {
                let halves = 0..state.width().div_ceil(32);
                halves.map(move |half| (state, (state.initial() >> (32 * half)) as u32))
            });
            let (swap, variables) = (Swap::name(&unit.name), variables_of(unit));
            let wanted = words
                .enumerate()
                .filter(move |(_, it)| variables.contains(&it.0));
            wanted.map(move |(number, (_, value))| (swap.clone(), number, value))
        };
        self.units.iter().flat_map(of_unit).collect()
    }
}

/// The state of those functions whose calls are replaced, if the unit has a swap.
fn variables_of(unit: &Unit) -> Vec<State> {
    let has_swap = unit.instructions.iter().any(|it| it.swap.is_some());
    let replaces = |it: &&Instruction| has_swap && it.replaced_function().is_some();
    let functions = unit.instructions.iter().filter(replaces);
    functions.flat_map(|it| it.graph.states()).collect()
}

/// Gives a swap to each unit that has state, and lets one unit's swap read the staged inputs.
pub(super) fn add(config: &Config, units: &mut [Unit], room: &mut Room) -> Result<()> {
    let has_state = units.iter().any(|unit| !unit.states().is_empty());
    if !config
        .tables
        .core
        .save_state
        .unwrap_or(has_state || room.saves_staging)
    {
        return Ok(());
    }
    let is_staged = |each: &&Instruction| each.staged;
    let staged = || {
        units
            .iter()
            .flat_map(|it| &it.instructions)
            .filter(is_staged)
    };
    let staged_words = staged().map(|it| it.inputs() - Swap::INPUTS).max();
    let stages_vectors = staged().any(|each| each.form != BuiltFor::Scalar);
    // One unit saves the staged inputs: the one that stores most of them, and in a tie one with state.
    let keeper = units.iter().position_max_by_key(|unit| {
        let staged = unit.instructions.iter().filter(is_staged);
        let stored = staged.map(|each| (each.form != BuiltFor::Scalar, each.inputs()));
        (stored.max(), !unit.states().is_empty())
    });
    let names = units.iter().flat_map(|unit| &unit.instructions);
    let names = names
        .map(|it| (it.name.clone(), it.place.clone()))
        .collect_vec();
    for (at, unit) in units.iter_mut().enumerate() {
        let staged = staged_words.filter(|_| keeper == Some(at)).unwrap_or(0);
        if unit.states().is_empty() && staged == 0 {
            continue;
        }
        let in_lanes = unit.has_state_in_lanes() || staged > 0 && stages_vectors;
        let mut swap = instruction(unit, staged, in_lanes);
        if let Some((name, place)) = names
            .iter()
            .find(|it| it.0.eq_ignore_ascii_case(&swap.name))
        {
            let message = format!("`{name}` is the instruction that saves the unit's state");
            return Err(place.error(message).help("choose another name"));
        }
        let pin = config
            .unit_table(&unit.name)
            .and_then(|it| it.swap_opcode.as_ref());
        swap.pinned = pin.is_some();
        // From the far end, so that adding an instruction does not move it.
        let opcode = pin.map(|pin| *pin.get_ref() as u8);
        swap.opcode = opcode.or(room.free_opcodes(false).last()).ok_or_else(|| {
            let message = format!(
                "no opcode is left for `{}`, which saves the state",
                swap.name
            );
            let help = format!("set `save_state = false` under [core], or {CHOOSE_FEWER}");
            unit.place.error(message).help(help)
        })?;
        room.taken.insert(swap.opcode, swap.name.clone());
        unit.instructions.push(swap);
    }
    Ok(())
}

fn instruction(unit: &Unit, staged: usize, in_lanes: bool) -> Instruction {
    let scope = Scope {
        tables: Vec::new(),
        states: unit.states(),
    };
    let words = scope
        .states
        .iter()
        .flat_map(|&state| words_of(state))
        .collect_vec();
    let swap = Swap {
        words: words.len(),
        staged,
    };
    let text = text(&scope, words, staged);
    let context = Context {
        element: None,
        scalar: false,
        scope: &scope,
    };
    let parsed = c::parse_in(&text, context).expect("the text of a swap is valid");
    Instruction {
        name: Swap::name(&unit.name),
        place: unit.place.clone(),
        id: None,
        description: Some(
            "Saves and restores the state: gives word b of it, and sets that word to a".to_owned(),
        ),
        text,
        is_postfix: false,
        function: None,
        element: None,
        graph: parsed.graph,
        immediate: false,
        staged: false,
        form: if in_lanes {
            BuiltFor::Both
        } else {
            BuiltFor::Scalar
        },
        opcode: 0,
        pinned: false,
        tests: Vec::new(),
        swap: Some(swap),
    }
}

/// Each word of a register, as a C expression.
fn words_of(state: State) -> Vec<String> {
    let name = state.name();
    let high = (state.width() > 32).then(|| format!("(uint32_t)({name} >> 32)"));
    let low = match (state.width(), state.is_signed()) {
        (..=32, false) | (32, _) => name.to_owned(),
        (width, _) => format!("(uint{}_t){name}", width.min(32)),
    };
    std::iter::once(low).chain(high).collect()
}

fn text(scope: &Scope, mut words: Vec<String>, staged: usize) -> String {
    let free = |name: &str| {
        let mut longer = (0..).map(|count| format!("{name}{}", "_".repeat(count)));
        longer.find(|name| !scope.has(name)).unwrap_or_default()
    };
    let (index, word) = (free("index"), free("word"));
    words.extend(INPUTS[2..][..staged].iter().map(|&input| input.to_owned()));
    let last = words.len() - 1;
    let mut lines = Vec::new();
    if last > 0 {
        let kept = words.len().next_power_of_two() - 1;
        lines.push(format!("uint32_t {index} = b & {kept};"));
    }
    let cases = (0..last).map(|at| format!("{index} == {at} ? {} : ", words[at]));
    lines.push(format!(
        "uint32_t {word} = {}{};",
        cases.format(""),
        words[last]
    ));
    let mut new_words = words.iter().enumerate().map(|(at, old)| match last {
        0 => "a".to_owned(),
        _ => format!("{index} == {at} ? a : {old}"),
    });
    for state in &scope.states {
        let own = new_words.by_ref().take(state.width().div_ceil(32).into());
        let value = own.reduce(|low, high| format!("(uint64_t)({high}) << 32 | ({low})"));
        lines.extend(value.map(|value| format!("{} = {value};", state.name())));
    }
    lines.push(word);
    lines.join("\n")
}
