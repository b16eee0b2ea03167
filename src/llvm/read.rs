//! Copies an LLVM module into [`ir`](super::ir).

use rustc_hash::FxHashMap;

use super::api::{Api, Ref, list, opcode, value_kind};
use super::ir::{
    Block, BlockId, Constant, Function, Inst, InstId, Module, Op, Predicate, Symbol, Type, Value,
};
use super::layout::Layout;

/// How one function's copy relates to LLVM's own objects.
#[derive(Default)]
pub struct Origins {
    /// For each instruction, the LLVM instruction that it is, or is a part of.
    pub insts: Vec<Ref>,
    /// An LLVM value for each value that has one; the inner parts of a `getelementptr` have none.
    pub values: FxHashMap<Value, Ref>,
}

/// Intrinsics that compute nothing.
const MARKERS: [&str; 9] = [
    "lifetime.",
    "dbg.",
    "assume",
    "experimental.noalias.scope.decl",
    "invariant.",
    "donothing",
    "sideeffect",
    "prefetch",
    "pseudoprobe",
];

pub unsafe fn read(api: &Api, context: Ref, module: Ref) -> (Module, Vec<Origins>) {
    let mut layout = Layout::new(api, context, module);
    let is_ours = |value: &Ref| !api.name(*value).starts_with("llvm.");
    let functions: Vec<Ref> = api.functions(module).into_iter().filter(is_ours).collect();
    let globals: Vec<Ref> = api.globals(module).into_iter().filter(is_ours).collect();
    layout.symbols.extend(
        functions
            .iter()
            .enumerate()
            .map(|(index, &f)| (f, Symbol::Function(index))),
    );
    layout.symbols.extend(
        globals
            .iter()
            .enumerate()
            .map(|(index, &g)| (g, Symbol::Global(index))),
    );

    let globals = globals
        .iter()
        .map(|&global| layout.global(global))
        .collect();
    let (functions, origins) = functions
        .iter()
        .map(|&function| Reader::read(&mut layout, function))
        .unzip();
    (
        Module {
            pointer_bits: layout.pointer_bits,
            functions,
            globals,
            aggregates: layout.aggregates,
            frames: layout.frames.into_names(),
        },
        origins,
    )
}

struct Reader<'a, 'b> {
    api: &'a Api,
    layout: &'b mut Layout<'a>,
    function: Function,
    origins: Origins,
    blocks: FxHashMap<Ref, BlockId>,
    values: FxHashMap<Ref, Value>,
    /// The instructions that stand for each LLVM instruction.
    parts: FxHashMap<Ref, Vec<InstId>>,
    /// Constant expressions, which are computed on entry.
    prologue: Vec<InstId>,
    profile_kind: u32,
}

impl<'a, 'b> Reader<'a, 'b> {
    unsafe fn read(layout: &'b mut Layout<'a>, function: Ref) -> (Function, Origins) {
        let api = layout.api;
        let signature = (api.GlobalGetValueType)(function);
        let params = list((api.GetFirstParam)(function), api.GetNextParam);
        let blocks = list((api.GetFirstBasicBlock)(function), api.GetNextBasicBlock);
        let mut reader = Reader {
            api,
            function: Function {
                name: api.name(function),
                params: params.iter().map(|&param| layout.type_of(param)).collect(),
                result: layout.ty((api.GetReturnType)(signature)),
                variadic: (api.IsFunctionVarArg)(signature) != 0,
                blocks: Vec::new(),
                insts: Vec::new(),
                constants: Vec::new(),
                entry_count: None,
            },
            origins: Origins::default(),
            blocks: blocks
                .iter()
                .enumerate()
                .map(|(index, &block)| (block, index))
                .collect(),
            values: FxHashMap::default(),
            parts: FxHashMap::default(),
            prologue: Vec::new(),
            profile_kind: (api.GetMDKindIDInContext)(layout.context, c"prof".as_ptr(), 4),
            layout,
        };
        for (index, &param) in params.iter().enumerate() {
            reader.define(param, Value::Arg(index));
        }
        reader.function.entry_count = reader.entry_count(function);
        reader.body(&blocks);
        (reader.function, reader.origins)
    }

    unsafe fn body(&mut self, blocks: &[Ref]) {
        let api = self.api;
        let bodies: Vec<Vec<Ref>> = blocks
            .iter()
            .map(|&block| list((api.GetFirstInstruction)(block), api.GetNextInstruction))
            .collect();

        // In this order every operand is read before its user, but for those of phis.
        let order = self.reachable(&bodies);
        let mut phis = Vec::new();
        for &inst in order.iter().flat_map(|&block| &bodies[block]) {
            let code = (api.GetInstructionOpcode)(inst);
            let value = self.convert(inst, code);
            self.define(inst, value);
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
                insts.extend(
                    body.iter()
                        .filter_map(|inst| self.parts.get(inst))
                        .flatten(),
                );
                branch_weights = self.numbers((api.GetMetadata)(terminator, self.profile_kind));
            } else {
                self.emit(terminator, Op::Unreachable, Type::Void, &[]);
                insts.push(self.function.insts.len() - 1);
            }
            self.function.blocks.push(Block {
                name: api.name(blocks[index]),
                insts,
                branch_weights,
            });
        }
    }

    /// The blocks that the entry reaches, each after one of its predecessors, and so after its dominators.
    unsafe fn reachable(&self, bodies: &[Vec<Ref>]) -> Vec<BlockId> {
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

    unsafe fn successors(&self, inst: Ref) -> Vec<BlockId> {
        let api = self.api;
        if (api.IsATerminatorInst)(inst).is_null() {
            return Vec::new();
        }
        (0..(api.GetNumSuccessors)(inst))
            .map(|index| self.blocks[&(api.GetSuccessor)(inst, index)])
            .collect()
    }

    unsafe fn entry_count(&self, function: Ref) -> Option<u64> {
        let api = self.api;
        let mut count = 0;
        let entries = (api.GlobalCopyAllMetadata)(function, &mut count);
        let node = (0..count as u32)
            .find(|&index| (api.ValueMetadataEntriesGetKind)(entries, index) == self.profile_kind)
            .map(|index| {
                (api.MetadataAsValue)(
                    self.layout.context,
                    (api.ValueMetadataEntriesGetMetadata)(entries, index),
                )
            });
        (api.DisposeValueMetadataEntries)(entries);
        self.numbers(node?).first().copied()
    }

    /// The integers in a metadata node, which may be null.
    unsafe fn numbers(&self, node: Ref) -> Vec<u64> {
        let api = self.api;
        if node.is_null() {
            return Vec::new();
        }
        let is_integer =
            |value: &Ref| !value.is_null() && (api.GetValueKind)(*value) == value_kind::INT;
        api.operands(node)
            .into_iter()
            .filter(is_integer)
            .map(|value| (api.ConstIntGetZExtValue)(value))
            .collect()
    }

    fn define(&mut self, llvm: Ref, value: Value) {
        self.values.insert(llvm, value);
        // The first is the definition; later ones are casts of it.
        self.origins.values.entry(value).or_insert(llvm);
    }

    unsafe fn emit(&mut self, origin: Ref, op: Op, ty: Type, operands: &[Value]) -> Value {
        let id = self.function.insts.len();
        let mut inst = Inst::new(op, ty, operands);
        if (self.api.GetValueKind)(origin) == value_kind::INSTRUCTION {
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

    unsafe fn unsupported(&mut self, origin: Ref, name: &str, operands: &[Value]) -> Value {
        let op = Op::Unsupported {
            name: name.into(),
            successors: self.successors(origin),
        };
        let ty = self.layout.type_of(origin);
        self.emit(origin, op, ty, operands)
    }

    unsafe fn value(&mut self, llvm: Ref) -> Value {
        if let Some(&known) = self.values.get(&llvm) {
            return known;
        }
        let ty = self.layout.type_of(llvm);
        let value = match (self.layout.scalar(llvm), (self.api.GetValueKind)(llvm), ty) {
            (Some(scalar), ..) => scalar,
            (_, value_kind::CONSTANT_EXPR, _) => {
                self.convert(llvm, (self.api.GetConstOpcode)(llvm))
            }
            (_, value_kind::UNDEF | value_kind::POISON, _) | (.., Type::Unsupported(_)) => {
                Value::Undef(ty)
            }
            (.., Type::Vector { .. } | Type::Aggregate(_)) => {
                let elements = self
                    .layout
                    .elements(llvm)
                    .into_iter()
                    .map(|element| self.layout.scalar(element));
                match elements.collect() {
                    Some(elements) => {
                        self.function.constants.push(Constant { ty, elements });
                        Value::Constant(self.function.constants.len() - 1)
                    }
                    None => {
                        self.unsupported(llvm, "a constant with members other than integers", &[])
                    }
                }
            }
            _ => self.unsupported(llvm, "the address of a label", &[]),
        };
        self.define(llvm, value);
        value
    }

    unsafe fn operand_values(&mut self, user: Ref) -> Vec<Value> {
        let api = self.api;
        let is_data = |operand: &Ref| (api.GetValueKind)(*operand) != value_kind::BASIC_BLOCK;
        api.operands(user)
            .into_iter()
            .filter(is_data)
            .map(|operand| self.value(operand))
            .collect()
    }

    /// Takes an instruction or a constant expression.
    unsafe fn convert(&mut self, inst: Ref, code: u32) -> Value {
        let api = self.api;
        let ty = self.layout.type_of(inst);
        match code {
            opcode::PHI => return self.emit(inst, Op::Phi(Vec::new()), ty, &[]),
            opcode::CALL => return self.call(inst, ty),
            opcode::GEP if ty.lanes().is_none() => return self.address(inst),
            _ => {}
        }
        let is_constant = (api.GetValueKind)(inst) == value_kind::CONSTANT_EXPR;
        let mut operands = self.operand_values(inst);
        let op = match code {
            opcode::ADD => Op::Add,
            opcode::SUB => Op::Sub,
            opcode::MUL => Op::Mul,
            opcode::UDIV => Op::UDiv,
            opcode::SDIV => Op::SDiv,
            opcode::UREM => Op::URem,
            opcode::SREM => Op::SRem,
            opcode::SHL => Op::Shl,
            opcode::LSHR => Op::LShr,
            opcode::ASHR => Op::AShr,
            opcode::AND => Op::And,
            opcode::OR => Op::Or,
            opcode::XOR => Op::Xor,
            opcode::TRUNC => Op::Trunc,
            opcode::ZEXT => Op::ZExt,
            opcode::SEXT => Op::SExt,
            opcode::SELECT => Op::Select,
            opcode::ICMP => Op::Compare(predicate((api.GetICmpPredicate)(inst))),
            opcode::FREEZE => {
                return match (operands[0], ty) {
                    (Value::Undef(_), Type::Int(bits)) => Value::int(bits, 0),
                    (value, _) => value,
                };
            }
            opcode::PTR_TO_INT | opcode::INT_TO_PTR | opcode::BITCAST => {
                let source = self.layout.type_of((api.GetOperand)(inst, 0));
                match code {
                    _ if source == ty => return operands[0],
                    opcode::BITCAST => Op::Bitcast,
                    _ if source.bits() < ty.bits() => Op::ZExt,
                    _ => Op::Trunc,
                }
            }
            opcode::EXTRACT_ELEMENT => Op::ExtractElement,
            opcode::INSERT_ELEMENT => Op::InsertElement,
            opcode::SHUFFLE if !is_constant => {
                let lane = |index| u32::try_from((api.GetMaskValue)(inst, index)).ok();
                Op::Shuffle((0..(api.GetNumMaskElements)(inst)).map(lane).collect())
            }
            opcode::EXTRACT_VALUE | opcode::INSERT_VALUE => {
                let path = std::slice::from_raw_parts(
                    (api.GetIndices)(inst),
                    (api.GetNumIndices)(inst) as usize,
                );
                let index = self
                    .layout
                    .flat_index((api.TypeOf)((api.GetOperand)(inst, 0)), path);
                if code == opcode::EXTRACT_VALUE {
                    Op::ExtractValue(index)
                } else {
                    Op::InsertValue(index)
                }
            }
            opcode::ALLOCA => {
                let Value::Int { value: count, .. } = operands[0] else {
                    return self.unsupported(inst, "a variable-length array", &operands);
                };
                operands.clear();
                let size = self
                    .layout
                    .size((api.GetAllocatedType)(inst))
                    .saturating_mul(count);
                Op::Alloca {
                    size,
                    align: (api.GetAlignment)(inst),
                }
            }
            opcode::LOAD => Op::Load {
                align: (api.GetAlignment)(inst),
                volatile: (api.GetVolatile)(inst) != 0,
            },
            opcode::STORE => Op::Store {
                align: (api.GetAlignment)(inst),
                volatile: (api.GetVolatile)(inst) != 0,
            },
            opcode::RET => Op::Return,
            opcode::UNREACHABLE => Op::Unreachable,
            opcode::BR => match self.successors(inst)[..] {
                [then, otherwise] => Op::Branch { then, otherwise },
                ref targets => Op::Jump(targets[0]),
            },
            opcode::SWITCH => {
                let targets = self.successors(inst);
                let keys = operands
                    .split_off(1)
                    .into_iter()
                    .map(|key| self.function.uniform_constant(key));
                let cases: Vec<_> = keys.flatten().zip(targets[1..].iter().copied()).collect();
                if cases.len() + 1 != targets.len() {
                    return self.unsupported(inst, "a switch on more than 64 bits", &operands);
                }
                Op::Switch {
                    default: targets[0],
                    cases,
                }
            }
            opcode::GEP => return self.unsupported(inst, "a vector of addresses", &operands),
            other => return self.unsupported(inst, opcode::name(other), &operands),
        };
        self.emit(inst, op, ty, &operands)
    }

    unsafe fn address(&mut self, gep: Ref) -> Value {
        let bits = self.layout.pointer_bits;
        let ty = Type::Int(bits);
        let displacement = self.layout.displacement(gep);
        let mut address = self.value((self.api.GetOperand)(gep, 0));
        let indices: Vec<Value> = displacement
            .terms
            .iter()
            .map(|term| self.value(term.0))
            .collect();
        let first = self.function.insts.len();
        for (mut index, &(llvm, size)) in indices.into_iter().zip(&displacement.terms) {
            match self.layout.type_of(llvm).bits() {
                Some(width) if width == bits => {}
                Some(width) if width < bits => index = self.emit(gep, Op::SExt, ty, &[index]),
                _ => index = self.emit(gep, Op::Trunc, ty, &[index]),
            }
            if !size.is_power_of_two() {
                index = self.emit(gep, Op::Mul, ty, &[index, Value::int(bits, size)]);
            } else if size > 1 {
                index = self.emit(
                    gep,
                    Op::Shl,
                    ty,
                    &[index, Value::int(bits, size.ilog2().into())],
                );
            }
            address = self.emit(gep, Op::PtrAdd, ty, &[address, index]);
        }
        if displacement.offset != 0 {
            address = self.emit(
                gep,
                Op::PtrAdd,
                ty,
                &[address, Value::int(bits, displacement.offset as u64)],
            );
        }
        self.function.insts[first..]
            .iter_mut()
            .for_each(|inst| inst.address = true);
        address
    }

    /// Null if the argument, counted from 1, does not have it.
    unsafe fn attribute(&self, call: Ref, argument: u32, name: &str) -> Ref {
        let kind = (self.api.GetEnumAttributeKindForName)(name.as_ptr().cast(), name.len());
        (self.api.GetCallSiteEnumAttribute)(call, argument, kind)
    }

    unsafe fn alignment(&self, call: Ref, argument: u32) -> u64 {
        let align = self.attribute(call, argument, "align");
        if align.is_null() {
            1
        } else {
            (self.api.GetEnumAttributeValue)(align)
        }
    }

    unsafe fn call(&mut self, call: Ref, ty: Type) -> Value {
        let api = self.api;
        let callee = (api.GetCalledValue)(call);
        let kind = (api.GetValueKind)(callee);
        let name = if kind == value_kind::FUNCTION {
            api.name(callee)
        } else {
            String::new()
        };
        let intrinsic = name.strip_prefix("llvm.").map(untyped);
        if intrinsic.is_some_and(|name| MARKERS.iter().any(|marker| name.starts_with(marker))) {
            return Value::Undef(ty);
        }
        let count = (api.GetNumArgOperands)(call);
        let mut arguments: Vec<Value> = (0..count)
            .map(|index| self.value((api.GetOperand)(call, index)))
            .collect();
        let Some(intrinsic) = intrinsic else {
            if kind == value_kind::INLINE_ASM {
                // Before LLVM 18 the C API gives the text only in print.
                let printed = api.take_message((api.PrintValueToString)(callee));
                return match printed.split('"').nth(1) {
                    Some(text) if text.starts_with("misoforge ") => {
                        self.emit(call, Op::Intrinsic(text.into()), ty, &arguments)
                    }
                    _ => self.unsupported(call, "inline assembly", &arguments),
                };
            }
            arguments.insert(0, self.value(callee));
            if (1..=count).any(|index| !self.attribute(call, index, "byval").is_null()) {
                return self.unsupported(call, "a `byval` argument", &arguments);
            }
            return self.emit(call, Op::Call, ty, &arguments);
        };
        let (op, arity) = match intrinsic {
            "expect" | "expect.with.probability" => return arguments[0],
            "umin" => (Op::UMin, 2),
            "umax" => (Op::UMax, 2),
            "smin" => (Op::SMin, 2),
            "smax" => (Op::SMax, 2),
            "uadd.sat" => (Op::UAddSat, 2),
            "sadd.sat" => (Op::SAddSat, 2),
            "usub.sat" => (Op::USubSat, 2),
            "ssub.sat" => (Op::SSubSat, 2),
            "fshl" => (Op::FunnelLeft, 3),
            "fshr" => (Op::FunnelRight, 3),
            "abs" => (Op::Abs, 1),
            "ctlz" => (Op::Clz, 1),
            "cttz" => (Op::Ctz, 1),
            "ctpop" => (Op::Popcount, 1),
            "bswap" => (Op::BSwap, 1),
            "bitreverse" => (Op::BitRev, 1),
            copy @ ("memcpy" | "memmove" | "memset") => {
                let pointers = if copy == "memset" { 1..2 } else { 1..3 };
                let align = pointers
                    .map(|argument| self.alignment(call, argument))
                    .min();
                arguments.push(Value::int(32, align.unwrap_or(1)));
                (Op::Intrinsic(copy.into()), arguments.len())
            }
            other => (Op::Intrinsic(other.into()), arguments.len()),
        };
        self.emit(call, op, ty, &arguments[..arity])
    }
}

/// An intrinsic's name without its type suffixes: `memcpy` for `memcpy.p0.p0.i32`.
fn untyped(mut name: &str) -> &str {
    while let Some((rest, suffix)) = name.rsplit_once('.') {
        if !matches!(
            suffix.as_bytes(),
            [b'i' | b'p' | b'v' | b'f', b'0'..=b'9', ..]
        ) {
            break;
        }
        name = rest;
    }
    name
}

/// From `LLVMIntPredicate`.
fn predicate(code: u32) -> Predicate {
    use Predicate::*;
    [Eq, Ne, UGt, UGe, ULt, ULe, SGt, SGe, SLt, SLe][code as usize - 32]
}
