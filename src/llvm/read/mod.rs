//! Copies an LLVM module into [`ir`](super::ir).

mod call;
mod convert;

use rustc_hash::FxHashMap;

use super::Program;
use super::api::{Api, BlockRef, ModuleRef, ValueKind, ValueRef, linkage, list, opcode};
use super::convention::is_small_struct;
use super::intrinsics::CALL_PREFIX;
use super::ir::{
    Block, BlockId, Function, Global, Init, Inst, InstId, Linkage, Module, Op, Symbol, Type, Value,
};
use super::layout::Layout;
pub(super) use call::untyped;

/// How one function's copy relates to LLVM's own objects.
#[derive(Default)]
pub(crate) struct Origins {
    /// For each instruction, the LLVM instruction that it is, or is a part of.
    pub insts: Vec<ValueRef>,
    /// An LLVM value for each value that has one; the inner parts of a `getelementptr` have none.
    pub values: FxHashMap<Value, ValueRef>,
    /// Each `freeze` and each cast of one, with the value that the copy has in its place.
    pub frozen: FxHashMap<ValueRef, Value>,
}

pub unsafe fn read(program: &Program) -> (Module, Vec<Origins>) {
    read_with(program, program.own.is_some())
}

/// The functions and the globals that a copy has, in its order.
pub unsafe fn symbols(api: &Api, module: ModuleRef) -> (Vec<ValueRef>, Vec<ValueRef>) {
    let is_ours = |value: &ValueRef| {
        api.name(*value)
            .strip_prefix("llvm.")
            .is_none_or(|name| name == "global_ctors")
    };
    let ours = |all: Vec<ValueRef>| all.into_iter().filter(is_ours).collect();
    (ours(api.functions(module)), ours(api.globals(module)))
}

/// Without `keeps_weak_aliases`, each stands for its target.
pub unsafe fn read_with(program: &Program, keeps_weak_aliases: bool) -> (Module, Vec<Origins>) {
    let (api, module, own) = (program.api, program.module, program.own.as_ref());
    let mut layout = Layout::new(api, program.context, module, own.is_some());
    let (functions, globals) = symbols(api, module);
    let aliases = list((api.GetFirstGlobalAlias)(module), api.GetNextGlobalAlias);
    // Another file may replace a weak alias, so it is a symbol that the linker resolves.
    let is_replaceable =
        |alias: &&ValueRef| keeps_weak_aliases && (api.GetLinkage)(**alias) == linkage::WEAK;
    let replaceable: Vec<_> = aliases.iter().filter(is_replaceable).copied().collect();
    let symbols = &mut layout.symbols;
    symbols.extend(functions.iter().copied().zip((0..).map(Symbol::Function)));
    symbols.extend(
        globals
            .iter()
            .chain(&replaceable)
            .copied()
            .zip((0..).map(Symbol::Global)),
    );

    let is_library = |symbol| own.is_some_and(|own| !own.contains(&symbol));
    let global = |&global: &ValueRef| Global {
        is_library: is_library(global),
        ..layout.global(global)
    };
    let declaration = |&alias: &ValueRef| Global {
        name: api.name(alias),
        size: 0,
        align: 1,
        constant: false,
        linkage: Linkage::Weak,
        is_common: false,
        is_library: false,
        section: String::new(),
        init: Init::External,
    };
    let declarations = replaceable.iter().map(declaration);
    let globals = globals.iter().map(global).chain(declarations).collect();
    // Only misoforge's own code generator, which comes with a library, asks for them.
    let shows_small_structs = program.shows_small_structs && own.is_some();
    let read = |&function: &ValueRef| {
        let (mut copy, origins) = Reader::read(&mut layout, function, shows_small_structs);
        copy.is_library = is_library(function);
        (copy, origins)
    };
    let (functions, origins) = functions.iter().map(read).unzip();
    let target = |alias| (api.AliasGetAliasee)(alias);
    let alias = |alias| {
        Some((
            api.name(alias),
            api.linkage(alias),
            layout.scalar(target(alias))?,
        ))
    };
    let aliases = aliases.into_iter().filter_map(alias).collect();
    let copy = Module {
        pointer_bits: layout.pointer_bits,
        varargs: program.varargs,
        aliases,
        functions,
        globals,
        aggregates: layout.aggregates,
        frames: layout.frames.into_names(),
    };
    (copy, origins)
}

struct Reader<'a, 'b> {
    api: &'a Api,
    layout: &'b mut Layout<'a>,
    function: Function,
    origins: Origins,
    blocks: FxHashMap<BlockRef, BlockId>,
    values: FxHashMap<ValueRef, Value>,
    /// The instructions that stand for each LLVM instruction.
    parts: FxHashMap<ValueRef, Vec<InstId>>,
    /// Constant expressions, which are computed on entry.
    prologue: Vec<InstId>,
    profile_kind: u32,
    shows_small_structs: bool,
}

impl<'a, 'b> Reader<'a, 'b> {
    unsafe fn read(
        layout: &'b mut Layout<'a>,
        function: ValueRef,
        shows_small_structs: bool,
    ) -> (Function, Origins) {
        let api = layout.api;
        let signature = (api.GlobalGetValueType)(function);
        let params = list((api.GetFirstParam)(function), api.GetNextParam);
        let blocks = api.blocks(function);
        // An unread word does no harm. The optimiser takes `noundef` from any parameter that is
        // not read, if it sees a call.
        let is_unused = |value| (api.GetFirstUse)(value).is_null();
        let is_small_struct = |(position, &param): (u32, &ValueRef)| {
            let attribute = |kind| (api.GetEnumAttributeAtIndex)(function, position, kind);
            let is_harmless = || layout.size((api.TypeOf)(param)) <= 4 || !is_unused(function);
            is_small_struct(api, param, attribute) && !(is_unused(param) && is_harmless())
        };
        let takes_small_struct = shows_small_structs
            && !api.name(function).starts_with(CALL_PREFIX)
            && (1..).zip(&params).any(is_small_struct);
        let mut reader = Reader {
            api,
            function: Function {
                name: api.name(function),
                params: params.iter().map(|&param| layout.type_of(param)).collect(),
                result: layout.ty((api.GetReturnType)(signature)),
                result_passing: call::extension(|name| {
                    (api.GetEnumAttributeAtIndex)(function, 0, api.attribute_kind(name))
                }),
                linkage: api.linkage(function),
                section: api.section(function),
                align: (api.GetAlignment)(function),
                is_library: false,
                calls: FxHashMap::default(),
                variadic: (api.IsFunctionVarArg)(signature) != 0,
                blocks: Vec::new(),
                insts: Vec::new(),
                constants: Vec::new(),
                origins: Vec::new(),
                entry_count: None,
                takes_small_struct,
            },
            origins: Origins::default(),
            blocks: blocks.iter().copied().zip(0..).collect(),
            values: FxHashMap::default(),
            parts: FxHashMap::default(),
            prologue: Vec::new(),
            profile_kind: api.profile_kind(layout.context),
            shows_small_structs,
            layout,
        };
        for (index, &param) in params.iter().enumerate() {
            reader.define(param, Value::Arg(index));
        }
        reader.function.entry_count = reader.entry_count(function);
        reader.body(&blocks);
        (reader.function, reader.origins)
    }

    unsafe fn body(&mut self, blocks: &[BlockRef]) {
        let api = self.api;
        let bodies: Vec<Vec<ValueRef>> =
            blocks.iter().map(|&block| api.block_body(block)).collect();

        // In this order every operand is read before its user, except the operands of phis.
        let order = self.reachable(&bodies);
        let mut phis = Vec::new();
        for &inst in order.iter().flat_map(|&block| &bodies[block]) {
            let code = (api.GetInstructionOpcode)(inst);
            let value = self.convert(inst, code);
            self.define(inst, value);
            let is_frozen = |operand: &ValueRef| self.origins.frozen.get(operand) == Some(&value);
            if code == opcode::FREEZE || api.operands(inst).iter().any(is_frozen) {
                self.origins.frozen.insert(inst, value);
            }
            if let (opcode::PHI, Value::Inst(id)) = (code, value) {
                phis.push((inst, id));
            }
        }
        let mut is_reachable = vec![false; blocks.len()];
        order.iter().for_each(|&block| is_reachable[block] = true);
        for (phi, id) in phis {
            let mut sources = Vec::new();
            for (index, operand) in api.operands(phi).into_iter().enumerate() {
                let source = self.blocks[&(api.GetIncomingBlock)(phi, index as u32)];
                if is_reachable[source] {
                    let value = self.value(operand);
                    self.function.insts[id].operands.push(value);
                    sources.push(source);
                }
            }
            self.function.insts[id].op = Op::Phi(sources);
        }

        for (index, body) in bodies.iter().enumerate() {
            let terminator = body[body.len() - 1];
            let mut insts = std::mem::take(&mut self.prologue);
            let mut branch_weights = Vec::new();
            if is_reachable[index] {
                let parts = body.iter().filter_map(|inst| self.parts.get(inst));
                insts.extend(parts.flatten());
                branch_weights = self.numbers((api.GetMetadata)(terminator, self.profile_kind));
            } else {
                self.emit(terminator, Op::Unreachable, Type::Void, &[]);
                insts.push(self.function.insts.len() - 1);
            }
            self.function.blocks.push(Block {
                name: api.name((api.BasicBlockAsValue)(blocks[index])),
                insts,
                branch_weights,
                checked_by: None,
            });
        }
    }

    /// The blocks that the entry reaches, each after one of its predecessors, and so after its dominators.
    unsafe fn reachable(&self, bodies: &[Vec<ValueRef>]) -> Vec<BlockId> {
        let mut order: Vec<BlockId> = (0..bodies.len().min(1)).collect();
        let mut seen: Vec<bool> = (0..bodies.len()).map(|block| block == 0).collect();
        let mut next = 0;
        while let Some(&block) = order.get(next) {
            for successor in self.successors(bodies[block][bodies[block].len() - 1]) {
                if !std::mem::replace(&mut seen[successor], true) {
                    order.push(successor);
                }
            }
            next += 1;
        }
        order
    }

    unsafe fn successors(&self, inst: ValueRef) -> Vec<BlockId> {
        let api = self.api;
        if (api.IsATerminatorInst)(inst).is_null() {
            return Vec::new();
        }
        (0..(api.GetNumSuccessors)(inst))
            .map(|index| self.blocks[&(api.GetSuccessor)(inst, index)])
            .collect()
    }

    unsafe fn entry_count(&self, function: ValueRef) -> Option<u64> {
        let api = self.api;
        let mut count = 0;
        let entries = (api.GlobalCopyAllMetadata)(function, &mut count);
        let node = (0..count as u32)
            .find(|&index| (api.ValueMetadataEntriesGetKind)(entries, index) == self.profile_kind)
            .map(|index| (api.ValueMetadataEntriesGetMetadata)(entries, index))
            .map(|node| (api.MetadataAsValue)(self.layout.context, node));
        (api.DisposeValueMetadataEntries)(entries);
        // A sampled profile has -1 for a function that it never saw.
        let count = *self.numbers(node?).first()?;
        Some(if count == u64::MAX { 0 } else { count })
    }

    /// The integers in a metadata node, which may be null.
    unsafe fn numbers(&self, node: ValueRef) -> Vec<u64> {
        let api = self.api;
        if node.is_null() {
            return Vec::new();
        }
        let is_integer = |value: &ValueRef| !value.is_null() && api.kind(*value) == ValueKind::Int;
        api.operands(node)
            .into_iter()
            .filter(is_integer)
            .map(|value| (api.ConstIntGetZExtValue)(value))
            .collect()
    }

    fn define(&mut self, llvm: ValueRef, value: Value) {
        self.values.insert(llvm, value);
        // The first is the definition; later ones are casts of it.
        self.origins.values.entry(value).or_insert(llvm);
    }

    unsafe fn emit(&mut self, origin: ValueRef, op: Op, ty: Type, operands: &[Value]) -> Value {
        let id = self.function.insts.len();
        let mut inst = Inst::new(op, ty, operands);
        if self.api.kind(origin) == ValueKind::Instruction {
            inst.line = (self.api.GetDebugLocLine)(origin);
            inst.frame = self.layout.frames.of(self.api, self.layout.context, origin);
            self.parts.entry(origin).or_default().push(id);
        } else {
            self.prologue.push(id);
        }
        self.function.insts.push(inst);
        self.origins.insts.push(origin);
        Value::Inst(id)
    }

    unsafe fn unsupported(&mut self, origin: ValueRef, name: &str, operands: &[Value]) -> Value {
        let op = Op::Unsupported {
            name: name.into(),
            successors: self.successors(origin),
        };
        let ty = self.layout.type_of(origin);
        self.emit(origin, op, ty, operands)
    }

    unsafe fn value(&mut self, llvm: ValueRef) -> Value {
        if let Some(&known) = self.values.get(&llvm) {
            return known;
        }
        let ty = self.layout.type_of(llvm);
        let value = match (self.layout.scalar(llvm), self.api.kind(llvm), ty) {
            (Some(scalar), ..) => scalar,
            (_, ValueKind::Expression, _) => self.convert(llvm, (self.api.GetConstOpcode)(llvm)),
            (_, ValueKind::Undefined, _) | (.., Type::Unsupported(_)) => Value::Undef(ty),
            (_, ValueKind::Int, Type::Wide(bits)) => {
                let words = self.layout.words(llvm, bits);
                self.function.add_constant(ty, words)
            }
            (.., Type::Vector { .. } | Type::Aggregate(_)) => {
                let elements = self.layout.elements(llvm).into_iter();
                match elements.map(|each| self.layout.scalar(each)).collect() {
                    Some(elements) => self.function.add_constant(ty, elements),
                    None => {
                        self.unsupported(llvm, "a constant with members other than integers", &[])
                    }
                }
            }
            (_, ValueKind::IndirectFunction, _) => {
                self.unsupported(llvm, "a function with the `ifunc` attribute", &[])
            }
            _ => self.unsupported(llvm, "the address of a label, for a computed `goto`", &[]),
        };
        self.define(llvm, value);
        value
    }

    unsafe fn operand_values(&mut self, user: ValueRef) -> Vec<Value> {
        let api = self.api;
        let is_data = |operand: &ValueRef| api.kind(*operand) != ValueKind::Block;
        api.operands(user)
            .into_iter()
            .filter(is_data)
            .map(|operand| self.value(operand))
            .collect()
    }
}
