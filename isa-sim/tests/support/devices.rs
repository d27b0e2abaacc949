//! A device and a co-processor whose every answer the guest chooses.

use rvcost_isa_sim::{
    Bus, BusFault, Command, Completion, Context, Coprocessor, Cycle, Device, Line, Reply, Stream,
    Width,
};

/// The probe's registers lie so low that x0 reaches them. A store to this one ends the run.
pub const EXIT: i32 = 0x100;
/// A store prints the value and the cycle.
pub const PRINT: i32 = 0x104;
/// A store hands control to the machine's owner.
pub const PAUSE: i32 = 0x108;
/// A store to one of these three raises that line so many cycles later; 0 lowers it.
pub const SOFTWARE: i32 = 0x10c;
pub const TIMER: i32 = 0x110;
pub const EXTERNAL: i32 = 0x114;

/// Any load gives the cycle, after a wait that depends on it.
#[derive(Default)]
pub struct Probe {
    pub lines: [Option<Cycle>; 3],
    pub remote: bool,
}

impl Probe {
    pub fn attach(self, bus: &mut Bus) {
        let lines = [Line::Software, Line::Timer, Line::External];
        bus.attach("probe", EXIT as u32, 0x18, &lines, Box::new(self)).unwrap();
    }
}

impl Device for Probe {
    fn read(&mut self, cx: &mut dyn Context, _: u32, _: Width) -> Result<Reply, BusFault> {
        Ok(Reply { value: cx.now() as u32, wait_cycles: cx.now() as u32 % 5 })
    }

    fn write(
        &mut self,
        cx: &mut dyn Context,
        offset: u32,
        _: Width,
        value: u32,
    ) -> Result<Reply, BusFault> {
        match EXIT + (offset & !3) as i32 {
            EXIT => cx.exit(value),
            PRINT => cx.print(Stream::Out, format!("{value:x}@{} ", cx.now()).as_bytes()),
            PAUSE => cx.pause(),
            line => {
                let at = (value != 0).then_some(cx.now() + Cycle::from(value));
                self.lines[(line - SOFTWARE) as usize / 4] = at;
            }
        }
        Ok(Reply::now(0))
    }

    fn irq_at(&self, output: usize) -> Option<Cycle> {
        self.lines[output]
    }

    fn is_remote(&self) -> bool {
        self.remote
    }
}

/// Takes funct7 cycles, and answers with the cycle in which it took the command plus rs2.
/// If there is memory at rs1, it adds the word after that too, and stores the answer at rs1.
pub struct Stopwatch;

impl Coprocessor for Stopwatch {
    fn encoding(&self) -> rvcost_isa_sim::Encoding {
        rvcost_isa_sim::Encoding::Rocc
    }

    fn execute(&mut self, cx: &mut dyn Context, command: Command) -> Completion {
        let mut operand = [0; 4];
        let read = cx.now() + Cycle::from(command.funct7() / 2);
        cx.read_at(read, command.rs1.wrapping_add(4), &mut operand).ok();
        let sum = command.rs2.wrapping_add(u32::from_le_bytes(operand));
        let value = (cx.now() as u32).wrapping_add(sum);
        cx.write(command.rs1, &value.to_le_bytes()).ok();
        Completion::after(command.funct7(), value)
    }
}
