//! Says in words why a guest stopped: the cause, the place and the fix.

use rvcost_isa_sim::{Exception, Fault, Image, Limit, Machine, Stuck, disassemble};

use super::node::Ending;
use crate::text::{grouped, printable};

/// What a diagnosis may look at.
pub(super) struct Scene<'a> {
    pub machine: &'a Machine,
    pub image: &'a Image,
    /// The party's name, unless it is under test.
    pub peer: Option<&'a str>,
    /// The last line that the guest printed.
    pub last_words: Option<String>,
    /// The other parties, and how each has ended so far, in words.
    pub others: Vec<String>,
}

impl Scene<'_> {
    /// `None` if nothing went wrong.
    pub(super) fn explain(&self, ending: Ending) -> Option<String> {
        let pc = self.machine.pc();
        // A sleeping hart has retired its `wfi`, and points past it.
        let asleep = matches!(ending, Ending::Deadlock);
        let here = self.place(if asleep { pc.wrapping_sub(4) } else { pc });
        Some(match ending {
            Ending::Exit(0) => return None,
            Ending::Exit(code) => match &self.last_words {
                Some(words) => format!("exited with code {code}, after printing \"{words}\""),
                None => format!("exited with code {code}"),
            },
            Ending::Limit(limit) => {
                let (count, what) = match limit {
                    Limit::Instructions => (self.machine.instructions(), "instructions"),
                    Limit::Cycles => (self.machine.now(), "cycles"),
                };
                let setting = match self.peer {
                    Some(name) => format!("`peers.{name}.max_{what}` in a platform file"),
                    None => format!("--max-{what}"),
                };
                format!(
                    "the limit was reached after {} {what}\n  at {here}\n\
                     help: raise {setting} if the guest was still making progress",
                    grouped(count)
                )
            }
            Ending::Fault(fault) => {
                format!("{}\nhelp: {}", self.fault(&fault), fault.exception.help())
            }
            Ending::Stuck(stuck) => self.stuck(&stuck),
            Ending::Deadlock if self.others.is_empty() => format!(
                "stuck in `wfi`, and no interrupt is on its way\n  at {here}\n\
                 help: start the timer or device that should wake it; \
                 a file runs alone, so no message can arrive"
            ),
            Ending::Deadlock => format!(
                "stuck waiting for a message that no party will send ({})\n  at {here}",
                self.others.join(", ")
            ),
        })
    }

    fn stuck(&self, stuck: &Stuck) -> String {
        match stuck {
            Stuck::Loop { pc } => format!(
                "stuck in a loop that nothing can end\n  at {}\nhelp: {}",
                self.place(*pc),
                self.how_to_exit()
            ),
            Stuck::Sleep { pc } => format!(
                "stuck in a `wfi` that nothing can wake\n  at {}\n\
                 help: enable an interrupt in `mie`; or, if the program is done, {}",
                self.place(*pc),
                self.how_to_exit()
            ),
            Stuck::TrapStorm { first, handler } => format!(
                "stuck in endless traps, because the handler at {} traps too\n  \
                 the first was: {}\nhelp: point `mtvec` at a handler; for the first trap, {}",
                self.address(*handler),
                self.fault(first),
                first.exception.help()
            ),
        }
    }

    fn how_to_exit(&self) -> &'static str {
        if self.image.symbol("tohost").is_some() {
            "to end the run, write (code << 1) | 1 to `tohost`"
        } else {
            "to end the run, write 0x5555 to the test finisher at 0x100000, or use HTIF\n\
             note: this file has no `tohost` symbol (was it stripped?)"
        }
    }

    fn fault(&self, fault: &Fault) -> String {
        let mut text = fault.exception.to_string();
        if fault.exception != (Exception::FetchFault { address: fault.pc }) {
            text += &format!("\n  at {}", self.place(fault.pc));
        }
        // For a bad load or store, the last jump is no news.
        let lost =
            matches!(fault.exception, Exception::FetchFault { .. } | Exception::Illegal { .. });
        if let Some(from) = fault.jumped_from.filter(|_| lost) {
            text += &format!("\n  after a jump from {}", self.place(from));
        }
        text
    }

    /// `0x80000040 in square+0x8: mul a0, a0, a0`, as far as each part is known.
    fn place(&self, pc: u32) -> String {
        match self.instruction(pc) {
            Some(word) => format!("{}: {}", self.address(pc), disassemble(word, pc)),
            None => self.address(pc),
        }
    }

    fn address(&self, pc: u32) -> String {
        let Some((function, offset)) = self.image.function_at(pc) else {
            return format!("{pc:#010x}");
        };
        let name = printable(&format!("{:#}", rustc_demangle::demangle(&function.name)));
        match offset {
            0 => format!("{pc:#010x} in {name}"),
            _ => format!("{pc:#010x} in {name}+{offset:#x}"),
        }
    }

    fn instruction(&self, pc: u32) -> Option<u32> {
        let half = |address| {
            let mut bytes = [0; 2];
            self.machine.bus().read(address, &mut bytes).ok()?;
            Some(u32::from(u16::from_le_bytes(bytes)))
        };
        let low = half(pc)?;
        Some(if low & 3 == 3 { half(pc.wrapping_add(2))? << 16 | low } else { low })
    }
}
