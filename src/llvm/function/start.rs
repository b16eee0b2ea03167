//! Gives the variables that became state their initial values, before a program first uses them.
//!
//! Loading a program sets its memory, but leaves the unit as the last program left it. So each
//! function that uses the state tests a flag on entry, and the first one sets the registers.
//! A constructor would not do: some start-up code runs none, and some linker scripts do not sort them.

use itertools::Itertools;

use crate::extension::Extension;
use crate::host::Result;
use crate::llvm::Program;
use crate::llvm::api::{ValueRef, linkage, opcode};
use crate::llvm::intrinsics::{INTRINSIC_PREFIX, instruction_in};

/// The header defines this symbol where another compiler's code may reach the state. That code
/// tests no flag, so the registers must then stay as they are.
pub(crate) const KEEPS_STATE: &str = "__misoforge_keeps_state";
/// Holds that symbol's address. In code, the address of a weak symbol can need a GOT.
const KEEPER: &str = "__misoforge_keeper";
const GUARD: &str = "__misoforge_guard";
/// It starts as true, so that it lies in the data, which every loader writes.
const IS_DUE: &str = "__misoforge_is_due";

/// Inline assembly that gives `signature` on a core that has the instructions.
#[derive(Clone, Debug)]
pub(crate) struct SignatureCheck {
    /// `$0` is the result, and `$1` the `operand`.
    pub assembly: String,
    pub operand: u32,
    pub signature: u32,
}

#[derive(Clone, Debug)]
pub struct StateStart {
    /// The instructions that use the variables.
    users: Vec<String>,
    /// A swap, the number of one of its words, and the value for that word.
    words: Vec<(String, usize, u32)>,
    /// A function may use the instructions only if the core has them, and so must the guard.
    check: Option<SignatureCheck>,
}

impl StateStart {
    /// `None` if no swap can set a function's variable.
    pub(crate) fn new(extension: &Extension, check: Option<SignatureCheck>) -> Option<Self> {
        let users = extension
            .instructions()
            .filter(|it| extension.uses_variables(it));
        let users = users.map(|it| it.name.clone()).collect_vec();
        (!users.is_empty()).then(|| Self {
            users,
            words: extension.initial_words(),
            check,
        })
    }

    fn is_user(&self, assembly: &str) -> bool {
        instruction_in(assembly).is_some_and(|name| self.users.iter().any(|it| it == name))
    }

    fn guard(&self) -> String {
        let check = match &self.check {
            None => "br label %set".to_owned(),
            Some(check) => format!(
                r#"%signature = call i32 asm sideeffect "{}", "=r,r"(i32 {})
                %matches = icmp eq i32 %signature, {}
                br i1 %matches, label %set, label %done"#,
                check.assembly, check.operand, check.signature
            ),
        };
        let swaps = self.words.iter().format_with("\n", |(swap, word, value), write| {
            write(&format_args!(
                r#"call i32 asm sideeffect "{INTRINSIC_PREFIX}{swap}", "=r,r,r"(i32 {value}, i32 {word})"#
            ))
        });
        // Inlined, so that a function that calls nothing needs no frame.
        format!(
            r#"@{IS_DUE} = weak global i8 1
            @{KEEPS_STATE} = extern_weak global i8
            @{KEEPER} = weak global ptr @{KEEPS_STATE}
            define void @{GUARD}() alwaysinline nounwind {{
            entry:
                %flag = load i8, ptr @{IS_DUE}
                %is_due = icmp ne i8 %flag, 0
                br i1 %is_due, label %first, label %done, !prof !0
            first:
                store i8 0, ptr @{IS_DUE}
                %keeper = load ptr, ptr @{KEEPER}
                %is_kept = icmp ne ptr %keeper, null
                br i1 %is_kept, label %done, label %check
            check:
                {check}
            set:
                {swaps}
                br label %done
            done:
                ret void
            }}
            !0 = !{{!"branch_weights", i32 1, i32 2000}}"#
        )
    }
}

impl Program {
    /// Must come after the optimiser, which would inline guarded functions into loops.
    pub(crate) fn guard_state(&mut self, start: &StateStart) -> Result<()> {
        let api = self.api;
        // SAFETY: the module is live. The appended text names none of its functions, so they stay.
        unsafe {
            let is_user = |inst| api.assembly_text(inst).is_some_and(|it| start.is_user(&it));
            let mut users = api.functions(self.module);
            users.retain(|&function| api.instructions(function).into_iter().any(is_user));
            if users.is_empty() {
                return Ok(());
            }
            self.append(&start.guard())?;
            let emitter = self.emitter();
            let guard = emitter.function(GUARD, (api.VoidTypeInContext)(self.context), &[]);
            (api.SetLinkage)(guard, linkage::INTERNAL);
            for function in users {
                let entry = api.block_body((api.GetFirstBasicBlock)(function));
                let is_local = |it: &&ValueRef| api.opcode(**it) == Some(opcode::ALLOCA);
                let first = entry[entry.iter().take_while(is_local).count()];
                (api.PositionBuilderBefore)(emitter.builder, first);
                emitter.call(guard, &[]);
            }
        }
        self.inline_forced()
    }
}
