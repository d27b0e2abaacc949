//! Starts a simulator on a program, and measures its whole process.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use wait4::Wait4;

use crate::Result;

#[derive(Clone, Copy)]
pub enum Simulator<'a> {
    Rvcost { core: &'a str, engine: &'a str },
    Qemu { icount: bool },
    Spike,
}

#[derive(Clone, Copy)]
pub struct Usage {
    /// User and system time of all threads.
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
}

impl Simulator<'_> {
    pub fn name(self) -> String {
        match self {
            Simulator::Rvcost { core, engine } => format!("{engine} {core}"),
            Simulator::Qemu { icount: false } => "QEMU".to_owned(),
            Simulator::Qemu { icount: true } => "QEMU icount".to_owned(),
            Simulator::Spike => "Spike".to_owned(),
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Simulator::Rvcost { .. } => env!("CARGO_BIN_EXE_rvcost"),
            Simulator::Qemu { .. } => "qemu-system-riscv32",
            Simulator::Spike => "spike",
        }
    }

    pub fn is_installed(self) -> bool {
        Command::new(self.program()).arg("--help").output().is_ok()
    }

    fn command(self, elf: &Path, march: &str) -> Command {
        let mut command = Command::new(self.program());
        match self {
            Simulator::Rvcost { core, engine } => {
                command.args(["run", "--isa", march, "--core", core, "--json", "-"]);
                command.args(["--engine", engine])
            }
            Simulator::Qemu { icount } => {
                if icount {
                    command.args(["-icount", "shift=0"]);
                }
                command.args(["-M", "spike", "-display", "none", "-monitor", "none", "-bios"])
            }
            Simulator::Spike => command.arg(format!("--isa={march}")),
        };
        command.arg(elf);
        command
    }

    /// Runs a self-checking program, which must pass, and returns its cost and standard output.
    pub fn run(self, elf: &Path, march: &str) -> Result<(Usage, String)> {
        let mut command = self.command(elf, march);
        let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
        command.stdin(Stdio::null()).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
        let end = command.spawn()?.wait4()?;

        let mut texts = [String::new(), String::new()];
        for (file, text) in files.iter_mut().zip(&mut texts) {
            file.rewind()?;
            file.read_to_string(text)?;
        }
        let [stdout, stderr] = texts;
        if !end.status.success() {
            return Err(format!("{command:?} failed ({})\n{stderr}", end.status).into());
        }
        let cpu_seconds = (end.rusage.utime + end.rusage.stime).as_secs_f64();
        Ok((Usage { cpu_seconds, peak_bytes: end.rusage.maxrss }, stdout))
    }
}
