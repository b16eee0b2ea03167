//! The commands and configs in the manual work. Our reference core and toolchain fixture stand in
//! for the user's trees.

mod common;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use bstr::ByteSlice;
use common::{Run, Sandbox, reference_files, repository};
use regex::Regex;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|own| own == "md"))
        .chain([repository("README.md")]);
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each fenced block, with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'))
}

#[test]
fn every_command_and_config_runs() {
    let (mut commands, mut configs) = (0, 0);
    for (path, page) in pages() {
        let sandbox = Sandbox::new();
        sandbox.write_tree("NaplesPU", &reference_files());
        fs::create_dir(sandbox.path("work")).unwrap();
        for folder in ["configs", "kernels"] {
            symlink(repository(folder), sandbox.path("work").join(folder)).unwrap();
        }
        // The fixture has an instruction of its own on an opcode that a stock toolchain leaves free.
        let toolchain = sandbox.read_tree(repository("tests/fixtures/toolchain").to_str().unwrap());
        let stock = toolchain
            .into_iter()
            .map(|(path, text)| (path, text.replace("rotl, 47", "rotl, 33")));
        sandbox.write_tree("NaplesPU-toolchain", &stock.collect());
        let run = |arguments: &str| {
            let run = Run::of(
                sandbox
                    .misoforge(arguments)
                    .current_dir(sandbox.path("work")),
            );
            assert_eq!(
                run.status,
                0,
                "{}: misoforge {arguments}\n{}{}",
                path.display(),
                run.stdout,
                run.stderr
            );
            run.stdout
        };
        let mut printed = String::new();
        for (language, text) in blocks(&page) {
            match language {
                "toml" if text.contains("[[instruction]]") => {
                    configs += 1;
                    sandbox.write("work/my.toml", text);
                    printed = run(&format!("gen my.toml --out block{configs}"));
                }
                "sh" => {
                    for line in text.replace("\\\n", " ").lines() {
                        let arguments = line
                            .strip_prefix("misoforge ")
                            .or(line.strip_prefix("cargo xtask "));
                        if let Some(arguments) = arguments
                            .filter(|task| !task.starts_with("bench") && !task.starts_with("test"))
                        {
                            commands += 1;
                            printed = run(arguments.split(" > ").next().unwrap());
                        }
                    }
                }
                // What the command before it prints, and what the config before it generates.
                "console" => assert!(printed.contains(text), "{}: got\n{printed}", path.display()),
                "systemverilog" if path.ends_with("README.md") => {
                    let generated = sandbox.read_tree(&format!("work/block{configs}/core"));
                    let all = String::from_utf8_lossy(
                        &generated.into_values().flatten().collect::<Vec<_>>(),
                    )
                    .into_owned();
                    text.lines()
                        .for_each(|line| assert!(all.contains(line.trim()), "README.md: {line}"));
                }
                _ => {}
            }
        }
    }
    assert!(commands > 10 && configs > 3);
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        heading
            .trim_start_matches(['#', ' '])
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() {
                path.clone()
            } else {
                path.parent().unwrap().join(&found[1])
            };
            assert!(target.exists(), "{}: {}", path.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = fs::read_to_string(target).unwrap();
                assert!(
                    text.lines()
                        .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str()),
                    "{}: {}",
                    path.display(),
                    &found[0]
                );
            }
        }
    }
}

#[test]
fn the_reference_names_every_command_and_flag() {
    let reference = fs::read_to_string(repository("docs/commands.md")).unwrap();
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").succeeds().stdout;
    let commands: Vec<_> = Regex::new(r"(?m)^  ([a-z]+)  ")
        .unwrap()
        .captures_iter(&help)
        .map(|found| found[1].to_owned())
        .collect();
    assert!(commands.len() > 10);
    let flag = Regex::new(r"--[a-z-]+").unwrap();
    for command in commands.iter().filter(|&command| command != "help") {
        assert!(reference.contains(&format!("| `{command}")), "{command}");
        let help = sandbox.run(&format!("{command} --help")).succeeds().stdout;
        for flag in flag
            .find_iter(&help)
            .map(|found| found.as_str())
            .filter(|&flag| flag != "--help")
        {
            assert!(reference.contains(&format!("`{flag}")), "{command} {flag}");
        }
    }
}
