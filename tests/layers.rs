//! The rules of docs/architecture.md about who may use whom.

mod common;

use std::collections::BTreeSet;

use common::{Sandbox, repository};
use regex::Regex;

/// Each Rust file below src/, and each template that all cores share.
fn sources() -> Vec<(String, String)> {
    let read = |folder| Sandbox::new().read_tree(repository(folder).to_str().unwrap());
    // The description of an instruction shares the header's words.
    let owner = |path: &str| {
        if path.ends_with(".md") {
            "header"
        } else {
            "rtl"
        }
    };
    let shared = read("templates/common")
        .into_iter()
        .map(|(path, text)| (format!("{}/{path}", owner(&path)), text));
    let code = read("src")
        .into_iter()
        .filter(|(path, _)| path.ends_with(".rs"));
    code.chain(shared)
        .map(|(path, text)| (path, String::from_utf8(text).unwrap()))
        .collect()
}

#[test]
fn a_module_uses_only_those_above_it() {
    let library = std::fs::read_to_string(repository("src/lib.rs")).unwrap();
    let declared = Regex::new(r"mod (\w+);").unwrap();
    let order: Vec<_> = declared
        .captures_iter(&library)
        .map(|found| found[1].to_owned())
        .collect();
    let rank = |module: &str| order.iter().position(|known| known == module);
    let used = Regex::new(r"\bcrate::(\{|\w+)").unwrap();
    let mut users = BTreeSet::new();
    for (path, text) in sources() {
        let own = rank(path.split('/').next().unwrap());
        for found in used.captures_iter(&text) {
            assert!(
                rank(&found[1]).is_some_and(|other| Some(other) <= own),
                "{path} uses {}",
                &found[0]
            );
            users.insert(own);
        }
    }
    assert!(users.len() > 10 && rank("cores") > rank("sim"));
}

#[test]
fn only_cores_names_a_family() {
    let outside = sources()
        .into_iter()
        .filter(|(path, _)| !path.starts_with("cores/"));
    let naming: Vec<_> = outside
        .filter(|(_, text)| text.to_lowercase().contains("nuplus"))
        .map(|(path, _)| path)
        .collect();
    assert_eq!(naming, [""; 0]);
}
