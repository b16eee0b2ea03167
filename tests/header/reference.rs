//! `isa.md`, and what `gen` prints and records.

use serde_json::{Value, json};

use crate::WITH_STATE;
use crate::common::{Sandbox, repository};

/// Generates, and checks each instruction's section. Gives the page and the JSON.
fn checked_page(sandbox: &Sandbox, config: &str) -> (String, Value) {
    sandbox.write("config.toml", std::fs::read(repository(config)).unwrap());
    let json = sandbox
        .run("gen config.toml --out out --json")
        .succeeds()
        .json();
    let (page, header) = (
        sandbox.read("out/isa.md"),
        sandbox.read("out/include/misoforge.h"),
    );
    for instruction in json["instructions"].as_array().unwrap() {
        let name = instruction["name"].as_str().unwrap();
        let section = page
            .split_once(&format!("## `{name}`\n"))
            .unwrap()
            .1
            .split("\n## ")
            .next()
            .unwrap();
        assert!(
            section.contains(&format!("Opcode {},", instruction["opcode"])),
            "{section}"
        );
        assert!(
            section.contains(&format!("The latency is {},", instruction["latency"])),
            "{section}"
        );
        let calls = section
            .split_once("```c\n")
            .unwrap()
            .1
            .lines()
            .filter_map(|line| line.split_once('('));
        for name in calls.map(|(start, _)| start.rsplit(' ').next().unwrap()) {
            assert!(
                header.contains(&format!(" {name}("))
                    || header.contains(&format!("#define {name} ")),
                "{name}"
            );
        }
    }
    (page, json)
}

#[test]
fn the_reference_page_has_what_the_assembler_and_the_header_do() {
    let (page, _) = checked_page(&Sandbox::new(), "tests/fixtures/toolchain/every_form.toml");
    assert!(page.contains("| vvv | `crp v1, v2, v3` | `0x3f0420ce` |"));
    assert!(page.contains(r"\| \<b\>"), "a description stays text");
}

#[test]
fn tables_and_state_are_described() {
    let sandbox = Sandbox::new();
    let (page, json) = checked_page(&sandbox, WITH_STATE);
    for part in [
        "| `count` | u16 | 0 | 1 | `counter` | `next` |",
        "| `steps` | 5 | 16 | `step` |",
        "| -vs | `mac v2, s3` |",
        "| vector | `tick.v` |",
        "| 1 | the high half of `acc` |",
        "| 4 | the staged `d`",
        "misom_mac(mask, a, b)",
        "misovec misoi_take_v(void)",
    ] {
        assert!(page.contains(part), "no {part} in:\n{page}");
    }
    assert_eq!(json["instructions"][0]["writes_register"], false);
    assert_eq!(json["instructions"][2]["state"], json!(["acc", "small"]));
    assert_eq!(json["state"][0]["bits"], 64);
    assert_eq!(json["tables"][0]["entries"], 5);
    let printed = sandbox.run("gen config.toml --out out").succeeds().stdout;
    assert!(printed.contains("acc is a 64-bit register for each thread and lane."));
    assert!(printed.contains("count is a 16-bit register for each thread."));
}
