//! The part of LLVM's C API that we call, loaded at run time.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};

use libloading::Library;

/// Any of LLVM's opaque references.
pub type Ref = *mut c_void;
type Text = *const c_char;
type Bool = c_int;

macro_rules! api {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
            /// From LLVM 22 on, where the cases of a `switch` are not among its operands.
            GetSwitchCaseValue: Option<unsafe extern "C" fn(Ref, c_uint) -> Ref>,
            library: Library,
        }

        impl Api {
            /// Fails on a library older than LLVM 16, which lacks some of these functions.
            pub fn bind(library: Library) -> Result<Api, libloading::Error> {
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
    fn ContextCreate() -> Ref;
    fn ContextDispose(Ref);
    fn ContextSetDiagnosticHandler(Ref, extern "C" fn(Ref, Ref), Ref);
    fn GetDiagInfoDescription(Ref) -> *mut c_char;
    fn GetDiagInfoSeverity(Ref) -> c_uint;
    fn CreateMemoryBufferWithMemoryRangeCopy(Text, usize, Text) -> Ref;
    fn GetBufferStart(Ref) -> Text;
    fn GetBufferSize(Ref) -> usize;
    fn DisposeMemoryBuffer(Ref);
    fn ParseIRInContext(Ref, Ref, *mut Ref, *mut *mut c_char) -> Bool;
    fn VerifyModule(Ref, c_uint, *mut *mut c_char) -> Bool;
    fn LinkModules2(Ref, Ref) -> Bool;
    fn PrintModuleToString(Ref) -> *mut c_char;
    fn PrintValueToString(Ref) -> *mut c_char;
    fn GetTarget(Ref) -> Text;
    fn GetTargetFromTriple(Text, *mut Ref, *mut *mut c_char) -> Bool;
    fn CreateTargetMachine(Ref, Text, Text, Text, c_uint, c_uint, c_uint) -> Ref;
    fn DisposeTargetMachine(Ref);
    fn WriteBitcodeToMemoryBuffer(Ref) -> Ref;
    fn CreatePassBuilderOptions() -> Ref;
    fn DisposePassBuilderOptions(Ref);
    fn RunPasses(Ref, Text, Ref, Ref) -> Ref;
    fn GetErrorMessage(Ref) -> *mut c_char;
    fn DisposeErrorMessage(*mut c_char);

    fn GetModuleDataLayout(Ref) -> Ref;
    fn GetDataLayoutStr(Ref) -> Text;
    fn ByteOrder(Ref) -> c_uint;
    fn PointerSize(Ref) -> c_uint;
    fn ABISizeOfType(Ref, Ref) -> u64;
    fn ABIAlignmentOfType(Ref, Ref) -> c_uint;
    fn OffsetOfElement(Ref, Ref, c_uint) -> u64;

    fn TypeOf(Ref) -> Ref;
    fn GetTypeKind(Ref) -> c_uint;
    fn GetIntTypeWidth(Ref) -> c_uint;
    fn GetVectorSize(Ref) -> c_uint;
    fn GetArrayLength(Ref) -> c_uint;
    fn GetElementType(Ref) -> Ref;
    fn CountStructElementTypes(Ref) -> c_uint;
    fn StructGetTypeAtIndex(Ref, c_uint) -> Ref;
    fn TypeIsSized(Ref) -> Bool;
    fn GetReturnType(Ref) -> Ref;
    fn IsFunctionVarArg(Ref) -> Bool;

    fn GetFirstFunction(Ref) -> Ref;
    fn GetNextFunction(Ref) -> Ref;
    fn GetNamedFunction(Ref, Text) -> Ref;
    fn GetFirstGlobal(Ref) -> Ref;
    fn GetNextGlobal(Ref) -> Ref;
    fn GetFirstParam(Ref) -> Ref;
    fn GetNextParam(Ref) -> Ref;
    fn GetFirstBasicBlock(Ref) -> Ref;
    fn GetNextBasicBlock(Ref) -> Ref;
    fn GetFirstInstruction(Ref) -> Ref;
    fn GetNextInstruction(Ref) -> Ref;
    fn GetValueName2(Ref, *mut usize) -> Text;
    fn IsAInstruction(Ref) -> Ref;
    fn IsAConstantInt(Ref) -> Ref;
    fn IsABasicBlock(Ref) -> Ref;
    fn IsAFunction(Ref) -> Ref;
    fn IsAGlobalAlias(Ref) -> Ref;
    fn IsAConstantExpr(Ref) -> Ref;
    fn IsAUndefValue(Ref) -> Ref;
    fn IsAConstantPointerNull(Ref) -> Ref;
    fn IsAConstantAggregateZero(Ref) -> Ref;
    fn IsAConstantFP(Ref) -> Ref;
    fn IsAInlineAsm(Ref) -> Ref;
    fn IsDeclaration(Ref) -> Bool;
    fn GetLinkage(Ref) -> c_uint;
    fn SetLinkage(Ref, c_uint);
    fn GlobalGetValueType(Ref) -> Ref;
    fn GetInitializer(Ref) -> Ref;
    fn IsGlobalConstant(Ref) -> Bool;
    fn SetExternallyInitialized(Ref, Bool);
    fn AliasGetAliasee(Ref) -> Ref;
    fn GetAlignment(Ref) -> c_uint;
    fn GetVolatile(Ref) -> Bool;

    fn GetInstructionOpcode(Ref) -> c_uint;
    fn GetConstOpcode(Ref) -> c_uint;
    fn GetNumOperands(Ref) -> c_int;
    fn GetOperand(Ref, c_uint) -> Ref;
    fn GetICmpPredicate(Ref) -> c_uint;
    fn GetGEPSourceElementType(Ref) -> Ref;
    fn GetAllocatedType(Ref) -> Ref;
    fn GetIncomingBlock(Ref, c_uint) -> Ref;
    fn IsATerminatorInst(Ref) -> Ref;
    fn GetNumSuccessors(Ref) -> c_uint;
    fn GetSuccessor(Ref, c_uint) -> Ref;
    fn GetCalledValue(Ref) -> Ref;
    fn GetNumArgOperands(Ref) -> c_uint;
    fn GetEnumAttributeKindForName(Text, usize) -> c_uint;
    fn GetCallSiteEnumAttribute(Ref, c_uint, c_uint) -> Ref;
    fn RemoveStringAttributeAtIndex(Ref, c_uint, Text, c_uint);
    fn GetEnumAttributeValue(Ref) -> u64;
    fn GetNumMaskElements(Ref) -> c_uint;
    fn GetMaskValue(Ref, c_uint) -> c_int;
    fn GetNumIndices(Ref) -> c_uint;
    fn GetIndices(Ref) -> *const c_uint;
    fn GetDebugLocLine(Ref) -> c_uint;
    fn ConstIntGetZExtValue(Ref) -> u64;
    fn GetAggregateElement(Ref, c_uint) -> Ref;
    fn ConstBitCast(Ref, Ref) -> Ref;

    fn GetMDKindIDInContext(Ref, Text, c_uint) -> c_uint;
    fn GetMetadata(Ref, c_uint) -> Ref;
    fn GlobalCopyAllMetadata(Ref, *mut usize) -> Ref;
    fn ValueMetadataEntriesGetKind(Ref, c_uint) -> c_uint;
    fn ValueMetadataEntriesGetMetadata(Ref, c_uint) -> Ref;
    fn DisposeValueMetadataEntries(Ref);
    fn InstructionGetDebugLoc(Ref) -> Ref;
    fn DILocationGetScope(Ref) -> Ref;
    fn DILocationGetInlinedAt(Ref) -> Ref;
    fn GetMetadataKind(Ref) -> c_uint;
    fn GetMDString(Ref, *mut c_uint) -> Text;
    fn ValueAsMetadata(Ref) -> Ref;
    fn MetadataAsValue(Ref, Ref) -> Ref;

    fn IntTypeInContext(Ref, c_uint) -> Ref;
    fn VectorType(Ref, c_uint) -> Ref;
    fn ConstInt(Ref, u64, Bool) -> Ref;
    fn ConstVector(*const Ref, c_uint) -> Ref;
    fn CreateBuilderInContext(Ref) -> Ref;
    fn DisposeBuilder(Ref);
    fn PositionBuilderBefore(Ref, Ref);
    fn BuildBinOp(Ref, c_uint, Ref, Ref, Text) -> Ref;
    fn BuildCast(Ref, c_uint, Ref, Ref, Text) -> Ref;
    fn BuildIntCast2(Ref, Ref, Ref, Bool, Text) -> Ref;
    fn BuildGEP2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    fn PointerTypeInContext(Ref, c_uint) -> Ref;
    fn AppendBasicBlockInContext(Ref, Ref, Text) -> Ref;
    fn PositionBuilderAtEnd(Ref, Ref);
    fn SetCurrentDebugLocation2(Ref, Ref);
    fn GetParam(Ref, c_uint) -> Ref;
    fn SetValueName2(Ref, Text, usize);
    fn BuildRet(Ref, Ref) -> Ref;
    fn BuildICmp(Ref, c_uint, Ref, Ref, Text) -> Ref;
    fn BuildSelect(Ref, Ref, Ref, Ref, Text) -> Ref;
    fn BuildFreeze(Ref, Ref, Text) -> Ref;
    fn BuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Text) -> Ref;
    fn AddFunction(Ref, Text, Ref) -> Ref;
    fn FunctionType(Ref, *const Ref, c_uint, Bool) -> Ref;
    fn ReplaceAllUsesWith(Ref, Ref);
    fn GetFirstUse(Ref) -> Ref;
    fn InstructionEraseFromParent(Ref);
}

/// What a value is. `LLVMValueKind` is no guide, as LLVM 23 renumbered it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Instruction,
    Int,
    Block,
    Function,
    Alias,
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

    pub unsafe fn kind(&self, value: Ref) -> Kind {
        let tests = [
            (self.IsAInstruction, Kind::Instruction),
            (self.IsAConstantInt, Kind::Int),
            (self.IsABasicBlock, Kind::Block),
            (self.IsAFunction, Kind::Function),
            (self.IsAGlobalAlias, Kind::Alias),
            (self.IsAConstantExpr, Kind::Expression),
            (self.IsAUndefValue, Kind::Undefined),
            (self.IsAConstantPointerNull, Kind::Zero),
            (self.IsAConstantAggregateZero, Kind::Zero),
            (self.IsAConstantFP, Kind::Float),
            (self.IsAInlineAsm, Kind::Assembly),
        ];
        let found = tests.into_iter().find(|(is_a, _)| !is_a(value).is_null());
        found.map_or(Kind::Other, |(_, kind)| kind)
    }

    /// The constant for which a `switch` goes to a successor other than the first.
    pub unsafe fn switch_case(&self, switch: Ref, successor: u32) -> Ref {
        match self.GetSwitchCaseValue {
            Some(case) => case(switch, successor),
            None => (self.GetOperand)(switch, 2 * successor),
        }
    }

    pub unsafe fn name(&self, value: Ref) -> String {
        let mut length = 0;
        let start = (self.GetValueName2)(value, &mut length);
        if length == 0 {
            return String::new();
        }
        String::from_utf8_lossy(std::slice::from_raw_parts(start.cast(), length)).into_owned()
    }

    pub unsafe fn operands(&self, user: Ref) -> Vec<Ref> {
        (0..(self.GetNumOperands)(user) as c_uint)
            .map(|index| (self.GetOperand)(user, index))
            .collect()
    }

    pub unsafe fn functions(&self, module: Ref) -> Vec<Ref> {
        list((self.GetFirstFunction)(module), self.GetNextFunction)
    }

    pub unsafe fn globals(&self, module: Ref) -> Vec<Ref> {
        list((self.GetFirstGlobal)(module), self.GetNextGlobal)
    }
}

/// Walks one of LLVM's linked lists.
pub unsafe fn list(first: Ref, next: unsafe extern "C" fn(Ref) -> Ref) -> Vec<Ref> {
    let present = |item: Ref| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), |&item| present(next(item))).collect()
}

/// `LLVMOpcode`.
pub mod opcode {
    pub const RET: u32 = 1;
    pub const BR: u32 = 2;
    pub const SWITCH: u32 = 3;
    pub const UNREACHABLE: u32 = 7;
    pub const ADD: u32 = 8;
    pub const SUB: u32 = 10;
    pub const MUL: u32 = 12;
    pub const UDIV: u32 = 14;
    pub const SDIV: u32 = 15;
    pub const UREM: u32 = 17;
    pub const SREM: u32 = 18;
    pub const SHL: u32 = 20;
    pub const LSHR: u32 = 21;
    pub const ASHR: u32 = 22;
    pub const AND: u32 = 23;
    pub const OR: u32 = 24;
    pub const XOR: u32 = 25;
    pub const ALLOCA: u32 = 26;
    pub const LOAD: u32 = 27;
    pub const STORE: u32 = 28;
    pub const GEP: u32 = 29;
    pub const TRUNC: u32 = 30;
    pub const ZEXT: u32 = 31;
    pub const SEXT: u32 = 32;
    pub const PTR_TO_INT: u32 = 39;
    pub const INT_TO_PTR: u32 = 40;
    pub const BITCAST: u32 = 41;
    pub const ICMP: u32 = 42;
    pub const PHI: u32 = 44;
    pub const CALL: u32 = 45;
    pub const SELECT: u32 = 46;
    pub const EXTRACT_ELEMENT: u32 = 50;
    pub const INSERT_ELEMENT: u32 = 51;
    pub const SHUFFLE: u32 = 52;
    pub const EXTRACT_VALUE: u32 = 53;
    pub const INSERT_VALUE: u32 = 54;
    pub const FREEZE: u32 = 68;
    /// From LLVM 22 on.
    pub const PTR_TO_ADDR: u32 = 69;
    /// These two replace `BR` from LLVM 23 on.
    pub const UNCOND_BR: u32 = 70;
    pub const COND_BR: u32 = 71;

    /// LLVM's spelling of an opcode that we do not model.
    pub fn name(opcode: u32) -> &'static str {
        match opcode {
            4 => "a computed `goto`",
            5 => "invoke",
            9 => "fadd",
            11 => "fsub",
            13 => "fmul",
            16 => "fdiv",
            19 => "frem",
            33 => "fptoui",
            34 => "fptosi",
            35 => "uitofp",
            36 => "sitofp",
            37 => "fptrunc",
            38 => "fpext",
            43 => "fcmp",
            49 => "va_arg",
            55 => "fence",
            56 => "cmpxchg",
            57 => "atomicrmw",
            58 | 59 | 61..=65 => "exception handling",
            60 => "addrspacecast",
            66 => "fneg",
            67 => "callbr",
            _ => "an unknown instruction",
        }
    }
}

/// `LLVMTypeKind`.
pub mod type_kind {
    pub const VOID: u32 = 0;
    pub const HALF: u32 = 1;
    pub const DOUBLE: u32 = 3;
    pub const PPC_FP128: u32 = 6;
    pub const INTEGER: u32 = 8;
    pub const STRUCT: u32 = 10;
    pub const ARRAY: u32 = 11;
    pub const POINTER: u32 = 12;
    pub const VECTOR: u32 = 13;
    pub const BFLOAT: u32 = 18;
}

/// `LLVMLinkage`.
pub mod linkage {
    pub const EXTERNAL: u32 = 0;
    pub const WEAK: u32 = 5;
    pub const WEAK_ODR: u32 = 6;
    pub const INTERNAL: u32 = 8;
}
