//! The part of `misoforge.h` that is the same for every core: each instruction as portable C.
//!
//! A core's template defines `MISOFORGE_INLINE`, `MISOFORGE_LANES`, `misoforge_int64` and
//! `misoforge_uint64`, prints [`Support`], and then wraps each [`Model`] in a function.

mod model;

use std::collections::BTreeSet;

use askama::Template;

use crate::dfg::Op;
use model::{Helper, signed_type};
pub(crate) use model::{Model, unsigned_type};

/// What the models need before them. Making a [`Model`] adds to it.
#[derive(Default, Template)]
#[template(path = "common/header/operators.h", escape = "none")]
pub(crate) struct Support {
    helpers: BTreeSet<Helper>,
}
