//! Follows `ifdef and its relatives, to tell whether the code at hand is compiled.

/// The open conditionals, outermost first.
#[derive(Default)]
pub(crate) struct Branches(Vec<Branch>);

struct Branch {
    active: bool,
    /// Whether this branch or an earlier one of its conditional is active.
    was_taken: bool,
}

impl Branches {
    pub fn is_active(&self) -> bool {
        self.0.iter().all(|branch| branch.active)
    }

    /// Takes any directive, by its name. `is_defined` is about the macro that it tests.
    pub fn follow(&mut self, directive: &str, is_defined: bool) {
        match (directive, self.0.last_mut()) {
            ("ifdef" | "ifndef", _) => {
                let active = is_defined == (directive == "ifdef");
                self.0.push(Branch {
                    active,
                    was_taken: active,
                });
            }
            ("elsif" | "else", Some(branch)) => {
                branch.active = !branch.was_taken && (directive == "else" || is_defined);
                branch.was_taken |= branch.active;
            }
            ("endif", _) => drop(self.0.pop()),
            _ => {}
        }
    }
}
