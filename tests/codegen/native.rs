//! What a program returns when a native compiler builds it.

use std::path::Path;
use std::process::Command;

const DRIVER: &str = "#undef main\n#include <stdio.h>\nint program(void);\nint main(void) { printf(\"%d\", program()); }\n";

pub fn native_result(compiler: &Path, source: &Path) -> i64 {
    let folder = tempfile::tempdir().unwrap();
    let (driver, binary) = (
        folder.path().join("driver.c"),
        folder.path().join("program"),
    );
    std::fs::write(&driver, DRIVER).unwrap();
    let mut build = Command::new(compiler);
    build
        .args(["-w", "-Wno-psabi", "-fsigned-char", "-Dmain=program", "-o"])
        .args([&binary, &driver])
        .arg(source);
    assert!(build.status().unwrap().success(), "{build:?}");
    let output = Command::new(&binary).output().unwrap();
    String::from_utf8_lossy(&output.stdout).parse().unwrap()
}
