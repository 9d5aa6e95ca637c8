//! The `wavegauge` command.

fn main() -> std::process::ExitCode {
    wavegauge::cli::main()
}
