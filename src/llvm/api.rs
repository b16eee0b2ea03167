//! The part of LLVM's C API that we call, loaded at run time.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;

use super::ir::Linkage;

/// Each handle points to its own opaque type, so that one cannot be passed for another.
macro_rules! handles {
    ($($name:ident)*) => {
        mod opaque {
            $(#[repr(C)] pub struct $name([u8; 0]);)*
        }
        $(pub type $name = *mut opaque::$name;)*
    };
}

handles! {
    ContextRef ModuleRef TypeRef ValueRef BlockRef UseRef AttributeRef MetadataRef MetadataEntriesRef
    BuilderRef LayoutRef BufferRef DiagnosticRef ErrorRef TargetRef MachineRef PassOptionsRef
}

/// The index of the attributes of a function or a call as a whole.
pub(super) const FUNCTION: u32 = u32::MAX;

type Text = *const c_char;
type Bool = c_int;

macro_rules! api {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(crate) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            /// From LLVM 22 on, where the cases of a `switch` are not among its operands.
            GetSwitchCaseValue: Option<unsafe extern "C" fn(ValueRef, c_uint) -> ValueRef>,
            library: Library,
        }

        impl Api {
            /// Fails on a library older than LLVM 16, which lacks some of these functions.
            pub(crate) fn bind(library: Library) -> Result<Api, libloading::Error> {
                // SAFETY: the signatures are those of llvm-c, and `Api` keeps the library loaded.
                unsafe {
                    Ok(Api {
                        $($name: *library.get(concat!("LLVM", stringify!($name)))?,)*
                        GetSwitchCaseValue: library.get("LLVMGetSwitchCaseValue").ok().map(|found| *found),
                        library,
                    })
                }
            }
        }
    };
}

// `ParseIRInContext` and `GetArrayLength` are deprecated, but LLVM 16 lacks their successors.
api! {
    fn GetVersion(*mut c_uint, *mut c_uint, *mut c_uint);
    fn InstallFatalErrorHandler(extern "C" fn(Text));
    fn DisposeMessage(*mut c_char);
    fn ContextCreate() -> ContextRef;
    fn ContextDispose(ContextRef);
    fn ContextSetDiagnosticHandler(ContextRef, extern "C" fn(DiagnosticRef, *mut c_void), *mut c_void);
    fn GetDiagInfoDescription(DiagnosticRef) -> *mut c_char;
    fn GetDiagInfoSeverity(DiagnosticRef) -> c_uint;
    fn CreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> BufferRef;
    fn GetBufferStart(BufferRef) -> Text;
    fn GetBufferSize(BufferRef) -> usize;
    fn DisposeMemoryBuffer(BufferRef);
    fn ParseIRInContext(ContextRef, BufferRef, *mut ModuleRef, *mut *mut c_char) -> Bool;
    fn GetBitcodeModuleInContext2(ContextRef, BufferRef, *mut ModuleRef) -> Bool;
    fn ModuleCreateWithNameInContext(Text, ContextRef) -> ModuleRef;
    fn VerifyModule(ModuleRef, c_uint, *mut *mut c_char) -> Bool;
    fn LinkModules2(ModuleRef, ModuleRef) -> Bool;
    fn PrintModuleToString(ModuleRef) -> *mut c_char;
    fn PrintValueToString(ValueRef) -> *mut c_char;
    fn GetTarget(ModuleRef) -> Text;
    fn GetModuleInlineAsm(ModuleRef, *mut usize) -> Text;
    fn SetTarget(ModuleRef, Text);
    fn GetTargetFromTriple(Text, *mut TargetRef, *mut *mut c_char) -> Bool;
    fn CreateTargetMachine(TargetRef, Text, Text, Text, c_uint, c_uint, c_uint) -> MachineRef;
    fn DisposeTargetMachine(MachineRef);
    fn WriteBitcodeToMemoryBuffer(ModuleRef) -> BufferRef;
    fn CreatePassBuilderOptions() -> PassOptionsRef;
    fn DisposePassBuilderOptions(PassOptionsRef);
    fn PassBuilderOptionsSetLoopVectorization(PassOptionsRef, Bool);
    fn PassBuilderOptionsSetSLPVectorization(PassOptionsRef, Bool);
    fn PassBuilderOptionsSetLoopInterleaving(PassOptionsRef, Bool);
    fn PassBuilderOptionsSetLoopUnrolling(PassOptionsRef, Bool);
    fn ParseCommandLineOptions(c_int, *const Text, Text);
    fn RunPasses(ModuleRef, Text, MachineRef, PassOptionsRef) -> ErrorRef;
    fn GetErrorMessage(ErrorRef) -> *mut c_char;
    fn DisposeErrorMessage(*mut c_char);

    fn GetModuleDataLayout(ModuleRef) -> LayoutRef;
    fn SetModuleDataLayout(ModuleRef, LayoutRef);
    fn CreateTargetDataLayout(MachineRef) -> LayoutRef;
    fn DisposeTargetData(LayoutRef);
    fn GetDataLayoutStr(ModuleRef) -> Text;
    fn ByteOrder(LayoutRef) -> c_uint;
    fn PointerSize(LayoutRef) -> c_uint;
    fn ABISizeOfType(LayoutRef, TypeRef) -> u64;
    fn ABIAlignmentOfType(LayoutRef, TypeRef) -> c_uint;
    fn OffsetOfElement(LayoutRef, TypeRef, c_uint) -> u64;

    fn TypeOf(ValueRef) -> TypeRef;
    fn GetTypeKind(TypeRef) -> c_uint;
    fn GetIntTypeWidth(TypeRef) -> c_uint;
    fn GetVectorSize(TypeRef) -> c_uint;
    fn GetArrayLength(TypeRef) -> c_uint;
    fn GetElementType(TypeRef) -> TypeRef;
    fn CountStructElementTypes(TypeRef) -> c_uint;
    fn StructGetTypeAtIndex(TypeRef, c_uint) -> TypeRef;
    fn TypeIsSized(TypeRef) -> Bool;
    fn GetReturnType(TypeRef) -> TypeRef;
    fn CountParamTypes(TypeRef) -> c_uint;
    fn GetPointerAddressSpace(TypeRef) -> c_uint;
    fn IsFunctionVarArg(TypeRef) -> Bool;

    fn GetFirstFunction(ModuleRef) -> ValueRef;
    fn GetNextFunction(ValueRef) -> ValueRef;
    fn GetNamedFunction(ModuleRef, Text) -> ValueRef;
    fn GetFirstGlobal(ModuleRef) -> ValueRef;
    fn GetNextGlobal(ValueRef) -> ValueRef;
    fn GetFirstGlobalAlias(ModuleRef) -> ValueRef;
    fn GetNextGlobalAlias(ValueRef) -> ValueRef;
    fn GetFirstParam(ValueRef) -> ValueRef;
    fn GetNextParam(ValueRef) -> ValueRef;
    fn GetFirstBasicBlock(ValueRef) -> BlockRef;
    fn GetNextBasicBlock(BlockRef) -> BlockRef;
    fn BasicBlockAsValue(BlockRef) -> ValueRef;
    fn GetFirstInstruction(BlockRef) -> ValueRef;
    fn GetNextInstruction(ValueRef) -> ValueRef;
    fn GetValueName2(ValueRef, *mut usize) -> Text;
    fn IsAInstruction(ValueRef) -> ValueRef;
    fn IsAArgument(ValueRef) -> ValueRef;
    fn IsAAllocaInst(ValueRef) -> ValueRef;
    fn IsAGetElementPtrInst(ValueRef) -> ValueRef;
    fn IsAConstantInt(ValueRef) -> ValueRef;
    fn IsABasicBlock(ValueRef) -> ValueRef;
    fn IsAFunction(ValueRef) -> ValueRef;
    fn IsAGlobalAlias(ValueRef) -> ValueRef;
    fn IsAGlobalIFunc(ValueRef) -> ValueRef;
    fn IsAConstantExpr(ValueRef) -> ValueRef;
    fn IsAUndefValue(ValueRef) -> ValueRef;
    fn IsAConstantPointerNull(ValueRef) -> ValueRef;
    fn IsAConstantAggregateZero(ValueRef) -> ValueRef;
    fn IsAConstantFP(ValueRef) -> ValueRef;
    fn IsAInlineAsm(ValueRef) -> ValueRef;
    fn IsDeclaration(ValueRef) -> Bool;
    fn GetLinkage(ValueRef) -> c_uint;
    fn SetLinkage(ValueRef, c_uint);
    fn AddGlobal(ModuleRef, TypeRef, Text) -> ValueRef;
    fn GetNamedGlobal(ModuleRef, Text) -> ValueRef;
    fn SetInitializer(ValueRef, ValueRef);
    fn SetGlobalConstant(ValueRef, Bool);
    fn ConstArray(TypeRef, *const ValueRef, c_uint) -> ValueRef;
    fn GlobalGetValueType(ValueRef) -> TypeRef;
    fn GetInitializer(ValueRef) -> ValueRef;
    fn IsGlobalConstant(ValueRef) -> Bool;
    fn SetExternallyInitialized(ValueRef, Bool);
    fn AliasGetAliasee(ValueRef) -> ValueRef;
    fn GetAlignment(ValueRef) -> c_uint;
    fn SetAlignment(ValueRef, c_uint);
    fn GetSection(ValueRef) -> Text;
    fn IsThreadLocal(ValueRef) -> Bool;
    fn GetVolatile(ValueRef) -> Bool;

    fn GetInstructionOpcode(ValueRef) -> c_uint;
    fn GetConstOpcode(ValueRef) -> c_uint;
    fn GetNumOperands(ValueRef) -> c_int;
    fn GetOperand(ValueRef, c_uint) -> ValueRef;
    fn SetOperand(ValueRef, c_uint, ValueRef);
    fn GetFCmpPredicate(ValueRef) -> c_uint;
    fn GetICmpPredicate(ValueRef) -> c_uint;
    fn GetGEPSourceElementType(ValueRef) -> TypeRef;
    fn GetAllocatedType(ValueRef) -> TypeRef;
    fn GetIncomingBlock(ValueRef, c_uint) -> BlockRef;
    fn IsATerminatorInst(ValueRef) -> ValueRef;
    fn GetNumSuccessors(ValueRef) -> c_uint;
    fn GetSuccessor(ValueRef, c_uint) -> BlockRef;
    fn GetCalledValue(ValueRef) -> ValueRef;
    fn GetCalledFunctionType(ValueRef) -> TypeRef;
    fn GetNumArgOperands(ValueRef) -> c_uint;
    fn GetEnumAttributeKindForName(Text, usize) -> c_uint;
    fn GetCallSiteEnumAttribute(ValueRef, c_uint, c_uint) -> AttributeRef;
    fn CreateEnumAttribute(ContextRef, c_uint, u64) -> AttributeRef;
    fn AddCallSiteAttribute(ValueRef, c_uint, AttributeRef);
    fn RemoveStringAttributeAtIndex(ValueRef, c_uint, Text, c_uint);
    fn GetStringAttributeAtIndex(ValueRef, c_uint, Text, c_uint) -> AttributeRef;
    fn GetEnumAttributeAtIndex(ValueRef, c_uint, c_uint) -> AttributeRef;
    fn GetTypeAttributeValue(AttributeRef) -> TypeRef;
    fn GetEnumAttributeValue(AttributeRef) -> u64;
    fn GetNumMaskElements(ValueRef) -> c_uint;
    fn GetMaskValue(ValueRef, c_uint) -> c_int;
    fn GetNumIndices(ValueRef) -> c_uint;
    fn GetIndices(ValueRef) -> *const c_uint;
    fn GetDebugLocLine(ValueRef) -> c_uint;
    fn ConstIntGetZExtValue(ValueRef) -> u64;
    fn GetAggregateElement(ValueRef, c_uint) -> ValueRef;
    fn ConstBitCast(ValueRef, TypeRef) -> ValueRef;

    fn GetMDKindIDInContext(ContextRef, Text, c_uint) -> c_uint;
    fn GetMetadata(ValueRef, c_uint) -> ValueRef;
    fn GlobalCopyAllMetadata(ValueRef, *mut usize) -> MetadataEntriesRef;
    fn ValueMetadataEntriesGetKind(MetadataEntriesRef, c_uint) -> c_uint;
    fn ValueMetadataEntriesGetMetadata(MetadataEntriesRef, c_uint) -> MetadataRef;
    fn DisposeValueMetadataEntries(MetadataEntriesRef);
    fn InstructionGetDebugLoc(ValueRef) -> MetadataRef;
    fn DILocationGetScope(MetadataRef) -> MetadataRef;
    fn DILocationGetLine(MetadataRef) -> c_uint;
    fn DIScopeGetFile(MetadataRef) -> MetadataRef;
    fn DIFileGetDirectory(MetadataRef, *mut c_uint) -> *const c_char;
    fn DIFileGetFilename(MetadataRef, *mut c_uint) -> *const c_char;
    fn DILocationGetInlinedAt(MetadataRef) -> MetadataRef;
    fn GetMetadataKind(MetadataRef) -> c_uint;
    fn GetNamedMetadataNumOperands(ModuleRef, Text) -> c_uint;
    fn GetNamedMetadataOperands(ModuleRef, Text, *mut ValueRef);
    fn GetMDString(ValueRef, *mut c_uint) -> Text;
    fn ValueAsMetadata(ValueRef) -> MetadataRef;
    fn MetadataAsValue(ContextRef, MetadataRef) -> ValueRef;

    fn IntTypeInContext(ContextRef, c_uint) -> TypeRef;
    fn VectorType(TypeRef, c_uint) -> TypeRef;
    fn ConstInt(TypeRef, u64, Bool) -> ValueRef;
    fn ConstVector(*const ValueRef, c_uint) -> ValueRef;
    fn CreateBuilderInContext(ContextRef) -> BuilderRef;
    fn DisposeBuilder(BuilderRef);
    fn PositionBuilderBefore(BuilderRef, ValueRef);
    fn BuildBinOp(BuilderRef, c_uint, ValueRef, ValueRef, Text) -> ValueRef;
    fn BuildCast(BuilderRef, c_uint, ValueRef, TypeRef, Text) -> ValueRef;
    fn BuildIntCast2(BuilderRef, ValueRef, TypeRef, Bool, Text) -> ValueRef;
    fn BuildGEP2(BuilderRef, TypeRef, ValueRef, *const ValueRef, c_uint, Text) -> ValueRef;
    fn PointerTypeInContext(ContextRef, c_uint) -> TypeRef;
    fn AppendBasicBlockInContext(ContextRef, ValueRef, Text) -> BlockRef;
    fn PositionBuilderAtEnd(BuilderRef, BlockRef);
    fn SetCurrentDebugLocation2(BuilderRef, MetadataRef);
    fn GetParam(ValueRef, c_uint) -> ValueRef;
    fn SetValueName2(ValueRef, Text, usize);
    fn SetComdat(ValueRef, *mut c_void);
    fn AppendModuleInlineAsm(ModuleRef, Text, usize);
    fn BuildRet(BuilderRef, ValueRef) -> ValueRef;
    fn BuildICmp(BuilderRef, c_uint, ValueRef, ValueRef, Text) -> ValueRef;
    fn BuildSelect(BuilderRef, ValueRef, ValueRef, ValueRef, Text) -> ValueRef;
    fn BuildLoad2(BuilderRef, TypeRef, ValueRef, Text) -> ValueRef;
    fn BuildStore(BuilderRef, ValueRef, ValueRef) -> ValueRef;
    fn BuildFreeze(BuilderRef, ValueRef, Text) -> ValueRef;
    fn BuildCall2(BuilderRef, TypeRef, ValueRef, *const ValueRef, c_uint, Text) -> ValueRef;
    fn AddFunction(ModuleRef, Text, TypeRef) -> ValueRef;
    fn FunctionType(TypeRef, *const TypeRef, c_uint, Bool) -> TypeRef;
    fn ReplaceAllUsesWith(ValueRef, ValueRef);
    fn GetFirstUse(ValueRef) -> UseRef;
    fn GetNextUse(UseRef) -> UseRef;
    fn DeleteFunction(ValueRef);
    fn GetUser(UseRef) -> ValueRef;
    fn InstructionEraseFromParent(ValueRef);
    fn InsertBasicBlockInContext(ContextRef, BlockRef, Text) -> BlockRef;
    fn VoidTypeInContext(ContextRef) -> TypeRef;
    fn GetInlineAsm(TypeRef, Text, usize, Text, usize, Bool, Bool, c_uint, Bool) -> ValueRef;
    fn GetInstructionParent(ValueRef) -> BlockRef;
    fn DeleteBasicBlock(BlockRef);
    fn BuildBr(BuilderRef, BlockRef) -> ValueRef;
    fn GetUndef(TypeRef) -> ValueRef;
    fn GetOrdering(ValueRef) -> c_uint;
    fn SetVolatile(ValueRef, Bool);
    fn SetMetadata(ValueRef, c_uint, ValueRef);
    fn SetSuccessor(ValueRef, c_uint, BlockRef);
    fn InstructionClone(ValueRef) -> ValueRef;
    fn InsertIntoBuilder(BuilderRef, ValueRef);
    fn BuildPhi(BuilderRef, TypeRef, Text) -> ValueRef;
    fn AddIncoming(ValueRef, *const ValueRef, *const BlockRef, c_uint);
    fn BuildCondBr(BuilderRef, ValueRef, BlockRef, BlockRef) -> ValueRef;
    fn BuildUnreachable(BuilderRef) -> ValueRef;
}

/// What a value is. `LLVMValueKind` is no guide, as LLVM 23 renumbered it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueKind {
    Instruction,
    Int,
    Block,
    Function,
    Alias,
    /// An `ifunc`, which a dynamic loader resolves.
    IndirectFunction,
    /// A constant expression.
    Expression,
    /// `undef` or `poison`.
    Undefined,
    /// `null` or `zeroinitializer`.
    Zero,
    Float,
    Assembly,
    Other,
}

impl Api {
    pub fn major_version(&self) -> u32 {
        let (mut major, mut minor, mut patch) = (0, 0, 0);
        // SAFETY: three valid out-pointers.
        unsafe { (self.GetVersion)(&mut major, &mut minor, &mut patch) };
        major
    }

    /// Makes the RISC-V target known, if this build of LLVM has it.
    pub fn register_riscv(&self) {
        for part in ["TargetInfo", "Target", "TargetMC"] {
            // SAFETY: these take and return nothing.
            unsafe {
                let name = format!("LLVMInitializeRISCV{part}");
                if let Ok(register) = self.library.get::<unsafe extern "C" fn()>(name.as_str()) {
                    register();
                }
            }
        }
    }

    /// Copies and frees a message that LLVM allocated; null is the empty message.
    pub unsafe fn take_message(&self, message: *mut c_char) -> String {
        if message.is_null() {
            return String::new();
        }
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        (self.DisposeMessage)(message);
        text
    }

    pub unsafe fn kind(&self, value: ValueRef) -> ValueKind {
        let tests = [
            (self.IsAInstruction, ValueKind::Instruction),
            (self.IsAConstantInt, ValueKind::Int),
            (self.IsABasicBlock, ValueKind::Block),
            (self.IsAFunction, ValueKind::Function),
            (self.IsAGlobalAlias, ValueKind::Alias),
            (self.IsAConstantExpr, ValueKind::Expression),
            (self.IsAUndefValue, ValueKind::Undefined),
            (self.IsAConstantPointerNull, ValueKind::Zero),
            (self.IsAConstantAggregateZero, ValueKind::Zero),
            (self.IsAConstantFP, ValueKind::Float),
            (self.IsAInlineAsm, ValueKind::Assembly),
            (self.IsAGlobalIFunc, ValueKind::IndirectFunction),
        ];
        let found = tests.into_iter().find(|(is_a, _)| !is_a(value).is_null());
        found.map_or(ValueKind::Other, |(_, kind)| kind)
    }

    /// The constant for which a `switch` goes to a successor other than the first.
    pub unsafe fn switch_case(&self, switch: ValueRef, successor: u32) -> ValueRef {
        match self.GetSwitchCaseValue {
            Some(case) => case(switch, successor),
            None => (self.GetOperand)(switch, 2 * successor),
        }
    }

    pub unsafe fn name(&self, value: ValueRef) -> String {
        let mut length = 0;
        let start = (self.GetValueName2)(value, &mut length);
        text(start, length).unwrap_or_default()
    }

    /// Empty unless the source names one.
    pub unsafe fn section(&self, global: ValueRef) -> String {
        let name = (self.GetSection)(global);
        let name = (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy());
        name.unwrap_or_default().into()
    }

    pub unsafe fn attribute_kind(&self, name: &str) -> u32 {
        (self.GetEnumAttributeKindForName)(name.as_ptr().cast(), name.len())
    }

    /// The kind of the metadata that holds a profile's counts.
    pub unsafe fn profile_kind(&self, context: ContextRef) -> u32 {
        let name = "prof";
        (self.GetMDKindIDInContext)(context, name.as_ptr().cast(), name.len() as u32)
    }

    /// Whether `value` is a pointer, or a vector of pointers.
    pub unsafe fn is_pointer(&self, value: ValueRef) -> bool {
        let mut ty = (self.TypeOf)(value);
        if (self.GetTypeKind)(ty) == type_kind::VECTOR {
            ty = (self.GetElementType)(ty);
        }
        (self.GetTypeKind)(ty) == type_kind::POINTER
    }

    pub unsafe fn address_space(&self, pointer: ValueRef) -> u32 {
        (self.GetPointerAddressSpace)((self.TypeOf)(pointer))
    }

    pub unsafe fn linkage(&self, global: ValueRef) -> Linkage {
        match (self.GetLinkage)(global) {
            linkage::EXTERNAL => Linkage::Global,
            linkage::INTERNAL | linkage::PRIVATE => Linkage::Local,
            _ => Linkage::Weak,
        }
    }

    pub unsafe fn operands(&self, user: ValueRef) -> Vec<ValueRef> {
        (0..(self.GetNumOperands)(user) as c_uint)
            .map(|index| (self.GetOperand)(user, index))
            .collect()
    }

    /// The opcode of `value`, if it is an instruction.
    pub unsafe fn opcode(&self, value: ValueRef) -> Option<u32> {
        (self.kind(value) == ValueKind::Instruction).then(|| (self.GetInstructionOpcode)(value))
    }

    /// Once for each use.
    pub unsafe fn users(&self, value: ValueRef) -> Vec<ValueRef> {
        let uses = list((self.GetFirstUse)(value), self.GetNextUse);
        uses.into_iter().map(|it| (self.GetUser)(it)).collect()
    }

    /// `inst`, or the first instruction after it that is no phi.
    pub unsafe fn past_phis(&self, mut inst: ValueRef) -> ValueRef {
        while (self.GetInstructionOpcode)(inst) == opcode::PHI {
            inst = (self.GetNextInstruction)(inst);
        }
        inst
    }

    /// Erases an instruction whose users will be erased too.
    pub unsafe fn discard(&self, inst: ValueRef) {
        if !(self.GetFirstUse)(inst).is_null() {
            (self.ReplaceAllUsesWith)(inst, (self.GetUndef)((self.TypeOf)(inst)));
        }
        (self.InstructionEraseFromParent)(inst);
    }

    pub unsafe fn blocks(&self, function: ValueRef) -> Vec<BlockRef> {
        list((self.GetFirstBasicBlock)(function), self.GetNextBasicBlock)
    }

    pub unsafe fn instructions(&self, function: ValueRef) -> Vec<ValueRef> {
        let blocks = self.blocks(function).into_iter();
        blocks.flat_map(|block| self.block_body(block)).collect()
    }

    pub unsafe fn block_body(&self, block: BlockRef) -> Vec<ValueRef> {
        list((self.GetFirstInstruction)(block), self.GetNextInstruction)
    }

    /// If `inst` is inline assembly, that as the IR prints it.
    pub unsafe fn assembly(&self, inst: ValueRef) -> Option<String> {
        let is_call = (self.GetInstructionOpcode)(inst) == opcode::CALL;
        let callee = is_call.then(|| (self.GetCalledValue)(inst));
        let assembly = callee.filter(|&it| self.kind(it) == ValueKind::Assembly);
        assembly.map(|it| self.take_message((self.PrintValueToString)(it)))
    }

    /// As [`Api::assembly`], but only its text.
    pub unsafe fn assembly_text(&self, inst: ValueRef) -> Option<String> {
        Some(self.assembly(inst)?.split('"').nth(1)?.into())
    }

    /// The text of a metadata string.
    pub unsafe fn metadata_text(&self, string: ValueRef) -> Option<String> {
        let mut length = 0;
        let start = (self.GetMDString)(string, &mut length);
        text(start, length as usize)
    }

    pub unsafe fn functions(&self, module: ModuleRef) -> Vec<ValueRef> {
        list((self.GetFirstFunction)(module), self.GetNextFunction)
    }

    pub unsafe fn globals(&self, module: ModuleRef) -> Vec<ValueRef> {
        list((self.GetFirstGlobal)(module), self.GetNextGlobal)
    }
}

/// Copies a text that LLVM keeps; `None` for null.
pub unsafe fn text(start: Text, length: usize) -> Option<String> {
    let bytes = (!start.is_null()).then(|| std::slice::from_raw_parts(start.cast(), length))?;
    Some(String::from_utf8_lossy(bytes).into_owned())
}

/// Walks one of LLVM's linked lists.
pub unsafe fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(next(item))).collect()
}

/// `LLVMOpcode`, less the arithmetic of [`OPCODES`](super::operators::OPCODES).
pub mod opcode {
    pub(crate) const RET: u32 = 1;
    pub(crate) const BR: u32 = 2;
    pub(crate) const SWITCH: u32 = 3;
    pub(crate) const UNREACHABLE: u32 = 7;
    pub(crate) const ALLOCA: u32 = 26;
    pub(crate) const LOAD: u32 = 27;
    pub(crate) const STORE: u32 = 28;
    pub(crate) const GEP: u32 = 29;
    pub(crate) const TRUNC: u32 = 30;
    pub(crate) const ZEXT: u32 = 31;
    pub(crate) const SEXT: u32 = 32;
    pub(crate) const PTR_TO_INT: u32 = 39;
    pub(crate) const INT_TO_PTR: u32 = 40;
    pub(crate) const BITCAST: u32 = 41;
    pub(crate) const ICMP: u32 = 42;
    pub(crate) const FCMP: u32 = 43;
    pub(crate) const PHI: u32 = 44;
    pub(crate) const CALL: u32 = 45;
    pub(crate) const VA_ARG: u32 = 49;
    pub(crate) const EXTRACT_ELEMENT: u32 = 50;
    pub(crate) const INSERT_ELEMENT: u32 = 51;
    pub(crate) const SHUFFLE: u32 = 52;
    pub(crate) const EXTRACT_VALUE: u32 = 53;
    pub(crate) const INSERT_VALUE: u32 = 54;
    pub(crate) const FREEZE: u32 = 68;
    /// From LLVM 22 on.
    pub(crate) const PTR_TO_ADDR: u32 = 69;
    /// These two replace `BR` from LLVM 23 on.
    pub(crate) const UNCOND_BR: u32 = 70;
    pub(crate) const COND_BR: u32 = 71;

    /// LLVM's spelling of an opcode that we do not model.
    pub fn name(opcode: u32) -> &'static str {
        match opcode {
            4 => "a computed `goto`",
            5 => "invoke",
            37 | 38 => "floating point of other than 32 bits",
            55..=57 => "an atomic operation, which the core lacks",
            58 | 59 | 61..=65 => "exception handling",
            60 => "a cast between a pointer into the scratchpad and an ordinary one",
            67 => "callbr",
            _ => "an unknown instruction",
        }
    }
}

/// `LLVMTypeKind`.
pub(crate) mod type_kind {
    pub(crate) const VOID: u32 = 0;
    pub(crate) const HALF: u32 = 1;
    pub(crate) const FLOAT: u32 = 2;
    pub(crate) const DOUBLE: u32 = 3;
    pub(crate) const PPC_FP128: u32 = 6;
    pub(crate) const INTEGER: u32 = 8;
    pub(crate) const STRUCT: u32 = 10;
    pub(crate) const ARRAY: u32 = 11;
    pub(crate) const POINTER: u32 = 12;
    pub(crate) const VECTOR: u32 = 13;
    pub(crate) const BFLOAT: u32 = 18;
}

/// `LLVMLinkage`.
pub(crate) mod linkage {
    pub(crate) const EXTERNAL: u32 = 0;
    pub(crate) const LINK_ONCE: u32 = 2;
    pub(crate) const WEAK: u32 = 5;
    pub(crate) const WEAK_ODR: u32 = 6;
    pub(crate) const INTERNAL: u32 = 8;
    pub(crate) const PRIVATE: u32 = 9;
    pub(crate) const EXTERNAL_WEAK: u32 = 12;
    pub(crate) const COMMON: u32 = 14;
}
