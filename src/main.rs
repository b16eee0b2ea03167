fn main() -> std::process::ExitCode {
    misoforge::cli::main()
}
