//! The `rvcost` command.

fn main() -> std::process::ExitCode {
    rvcost::command_line(std::env::args_os())
}
