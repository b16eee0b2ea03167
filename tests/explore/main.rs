//! Finding, selecting and applying instructions.

mod covering;
mod enumeration;
mod forms;
mod support;
