//! Gives the variables that became state their initial values when a program starts.
//!
//! Loading a program sets its memory, but leaves the unit as the last program left it. So a
//! constructor sets the registers, before any other runs. Some start-up code runs no constructors,
//! so `main` calls it too.

use itertools::Itertools;

use super::Substitute;
use super::substitute::STATE_MARK;
use crate::dfg::State;
use crate::extension::Extension;
use crate::host::Result;
use crate::llvm::Program;
use crate::llvm::intrinsics::INTRINSIC_PREFIX;

pub(crate) const SET_STATE: &str = "__misoforge_set_state";
const ENTER_MAIN: &str = "__misoforge_enter_main";
/// It starts as true, so that it lies in the data, which every loader writes.
const IS_DUE: &str = "__misoforge_set_state_is_due";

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
    /// A swap, the number of one of its words, and the value for that word.
    words: Vec<(String, usize, u32)>,
    /// A program may ask for the signature before its first instruction, so this must too.
    check: Option<SignatureCheck>,
}

impl StateStart {
    /// `None` if no substitute has state that a swap can set.
    pub(crate) fn new(
        extension: &Extension,
        substitutes: &[Substitute],
        check: Option<SignatureCheck>,
    ) -> Option<Self> {
        let states = substitutes.iter().flat_map(|it| it.graph.states());
        let states: Vec<State> = states.collect();
        let units = extension.units.iter();
        let words = units.flat_map(|unit| unit.initial_words(&states));
        let words = words.collect_vec();
        (!words.is_empty()).then_some(Self { words, check })
    }

    fn definition(&self) -> String {
        let matches = match &self.check {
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
        format!(
            "@{IS_DUE} = weak global i8 1
            @llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 0, ptr @{SET_STATE}, ptr null }}]
            define weak void @{SET_STATE}() nounwind {{
            entry:
                %flag = load i8, ptr @{IS_DUE}
                %is_due = icmp ne i8 %flag, 0
                br i1 %is_due, label %check, label %done
            check:
                store i8 0, ptr @{IS_DUE}
                {matches}
            set:
                {swaps}
                br label %done
            done:
                ret void
            }}"
        )
    }
}

impl Program {
    /// Must come after the calls are replaced. A program that `is_whole` gets misoforge's own
    /// start-up code, which runs constructors.
    pub(crate) fn start_state(&mut self, start: &StateStart, is_whole: bool) -> Result<()> {
        let api = self.api;
        // SAFETY: the module is live.
        let (has_state, main) = unsafe {
            let mut globals = api.globals(self.module).into_iter();
            let main = (api.GetNamedFunction)(self.module, c"main".as_ptr());
            (
                globals.any(|it| api.name(it).starts_with(STATE_MARK)),
                Some(main).filter(|&it| !it.is_null() && (api.IsDeclaration)(it) == 0),
            )
        };
        if has_state {
            self.append(&start.definition())?;
        }
        let Some(main) = main.filter(|_| !is_whole) else {
            return Ok(());
        };
        // A program that never uses the state has no such constructor, and runs on any core.
        self.append(&format!(
            "declare extern_weak void @{SET_STATE}()
            define weak void @{ENTER_MAIN}() nounwind {{
            entry:
                %exists = icmp ne ptr @{SET_STATE}, null
                br i1 %exists, label %start, label %done
            start:
                call void @{SET_STATE}()
                br label %done
            done:
                ret void
            }}"
        ))?;
        // SAFETY: linking has left `main` as it was, since no appended text names it.
        unsafe {
            let emitter = self.emitter();
            let first = (api.GetFirstInstruction)((api.GetFirstBasicBlock)(main));
            (api.PositionBuilderBefore)(emitter.builder, first);
            let nothing = (api.VoidTypeInContext)(self.context);
            emitter.call(emitter.function(ENTER_MAIN, nothing, &[]), &[]);
        }
        Ok(())
    }
}
