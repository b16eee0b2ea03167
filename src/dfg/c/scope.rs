//! The tables and the state that an expression can name.

use super::names;
use super::typed::Type;
use crate::dfg::{State, Table};

#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Each with whether its entries are signed.
    pub tables: Vec<(Table, bool)>,
    pub states: Vec<State>,
}

impl Scope {
    pub(crate) fn table(&self, name: &str) -> Option<(Table, bool)> {
        let mut tables = self.tables.iter().copied();
        tables.find(|(table, _)| table.name() == name)
    }

    pub(crate) fn state(&self, name: &str) -> Option<State> {
        self.states.iter().copied().find(|it| it.name() == name)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let tables = self.tables.iter().map(|(table, _)| table.name());
        tables.chain(self.states.iter().map(|state| state.name()))
    }

    /// Whether `name` means something in an expression without being declared there.
    pub(crate) fn has(&self, name: &str) -> bool {
        names::is_built_in(name) || Type::is_word(name) || self.names().any(|own| own == name)
    }
}
