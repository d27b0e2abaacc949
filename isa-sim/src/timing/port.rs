//! The queue between the core and its co-processors.

use crate::{Completion, Cycle};

/// Commands wait in a queue of two, which a co-processor sees a cycle after write-back.
#[derive(Clone, Debug, Default)]
pub(crate) struct Port {
    /// When each of the last two commands leaves the queue, plus 1; the older first.
    room_at: [Cycle; 2],
    /// When each co-processor can take a command.
    ready_at: [Cycle; 4],
    idle_at: Cycle,
}

impl Port {
    /// The first cycle in which a command can be sent.
    pub fn room_at(&self) -> Cycle {
        self.room_at[0]
    }

    /// The first cycle with an empty queue and nothing busy.
    pub fn idle_at(&self) -> Cycle {
        self.idle_at
    }

    /// When a command sent at `sent` leaves the queue.
    pub fn taken_at(&self, unit: usize, sent: Cycle) -> Cycle {
        (sent + 1).max(self.room_at[1]).max(self.ready_at[unit])
    }

    pub fn record(&mut self, unit: usize, taken: Cycle, completion: &Completion) {
        self.room_at = [self.room_at[1], taken + 1];
        self.ready_at[unit] = taken + Cycle::from(completion.occupied_for) + 1;
        self.idle_at = self.idle_at.max(taken + Cycle::from(completion.busy_for) + 1);
    }
}
