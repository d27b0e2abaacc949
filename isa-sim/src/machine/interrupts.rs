//! Before which instruction an interrupt is taken.
//!
//! A pipeline commits itself to the next instruction a little before or after the last one
//! retires. Its model names that cycle, which ends the *window* for a line to rise in.

use super::{InputKind, Machine};
use crate::timing::TrapKind;
use crate::{Cycle, Stop};

/// No window is longer than this many cycles, and so many accesses to the slowest memory.
const WINDOW_CYCLES: u64 = 8;
const WINDOW_ACCESSES: u64 = 5;

impl Machine {
    /// Takes an interrupt that is due. The deadline becomes this one, or one before the next
    /// interrupt can be due.
    pub(super) fn check_interrupts(&mut self, deadline: Cycle) -> Result<(), Stop> {
        self.schedule.deadline = deadline;
        let enabled = self.guest.csrs.enabled_interrupts();
        // A line that has just been masked matters only to a pipeline with windows.
        let longest = self.longest_window();
        let masked = if longest.is_some() { self.schedule.enabled & !enabled } else { 0 };
        (self.schedule.is_quiet, self.schedule.firm_deadline) = (true, 0);
        if self.guest.csrs.mie | masked == 0 {
            return Ok(());
        }
        let next = self.guest.bus.next_interrupt(self.guest.csrs.mie);
        // How far past a retirement any window can reach until a device is accessed again. A later
        // access to memory may take the place of the device's.
        let reach =
            longest.map_or(0, |longest| longest + self.guest.bus.banks.most_wait_states + 1);
        self.keep_quiet(next, reach);
        if enabled | masked == 0 {
            return Ok(());
        }
        let window_end = longest.map_or(self.now, |longest| self.window_end(next, longest));
        if (enabled | masked) & self.schedule.remote_lines != 0 {
            let known_until = window_end.max(self.now);
            if known_until >= self.schedule.horizon {
                self.schedule.blocked_at = Some(known_until);
                return Err(Stop::Horizon);
            }
            self.stop_before(self.schedule.horizon, reach);
        }
        self.schedule.enabled = enabled;
        let raised = (masked != 0).then(|| self.guest.bus.next_interrupt(masked)).flatten();
        if let Some(at) = raised.filter(|&at| at <= self.now) {
            self.raise_line(at, true);
        }
        match next.filter(|_| enabled != 0) {
            Some(at) if at > window_end => self.stop_before(at, reach),
            Some(at) => {
                let pending = self.guest.bus.pending(enabled, at.max(self.now));
                if let Some(cause) = self.guest.csrs.interrupt(pending) {
                    self.raise_line(at, false);
                    self.note_input(InputKind::Interrupt { cause }, 0);
                    self.interrupt(cause);
                    // The handler begins with all lines masked, and this one high.
                    (self.schedule.deadline, self.schedule.firm_deadline) = (deadline, 0);
                    self.schedule.is_quiet = false;
                }
            }
            None => {}
        }
        Ok(())
    }

    /// Moves the deadline to before any line in `mie` can rise, so that blocks may enable and mask
    /// interrupts up to it. If that time is past, they may not.
    fn keep_quiet(&mut self, next: Option<Cycle>, reach: u64) {
        let is_remote = self.guest.csrs.mie & self.schedule.remote_lines != 0;
        let unknown_from = if is_remote { self.schedule.horizon } else { Cycle::MAX };
        let until = next.map_or(unknown_from, |at| at.min(unknown_from)).saturating_sub(reach);
        self.schedule.is_quiet = until > self.now;
        if self.schedule.is_quiet {
            if !is_remote {
                let (rise, schedule) = (next.unwrap_or(Cycle::MAX), &mut self.schedule);
                (schedule.next_rise, schedule.firm_deadline) = (rise, schedule.deadline);
            }
            self.schedule.deadline = self.schedule.deadline.min(until);
        }
    }

    fn stop_before(&mut self, at: Cycle, reach: u64) {
        self.schedule.deadline = self.schedule.deadline.min(at.saturating_sub(reach));
    }

    /// The last cycle of the next instruction's window. If no line can rise that soon, a mere bound.
    fn window_end(&mut self, rises: Option<Cycle>, longest: u64) -> Cycle {
        let is_near = rises.unwrap_or(Cycle::MAX).min(self.schedule.horizon) <= self.now + longest;
        let window = if is_near { self.window_before(self.hart.pc) } else { longest as i64 };
        self.now.saturating_add_signed(window)
    }

    /// A bound on the next window, unless that always ends with the last retirement.
    fn longest_window(&self) -> Option<u64> {
        let device = self.timing.pipeline.interrupt_reach()?;
        Some(WINDOW_CYCLES + WINDOW_ACCESSES * self.guest.bus.banks.most_wait_states + device)
    }

    /// The last cycle of the window, counted from the last retirement, if `pc` is next.
    pub(crate) fn window_before(&mut self, pc: u32) -> i64 {
        self.longest_window().map_or(0, |longest| {
            let next = self.trap_at(pc, TrapKind::Interrupt);
            self.timing.pipeline.interrupt_window(&next).min(longest as i64)
        })
    }

    /// Tells the pipeline when a line rose, if that can matter to it.
    fn raise_line(&mut self, at: Cycle, masked: bool) {
        if self.timing.pipeline.interrupt_reach().is_some() {
            let cycle = (at as i64 - self.now as i64).clamp(i32::MIN.into(), i32::MAX.into());
            self.note_input(InputKind::Raised { cycle: cycle as i32, masked }, 0);
            self.timing.pipeline.raise(cycle, masked);
        }
    }
}
