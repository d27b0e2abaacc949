//! The tracker: a shadow call stack for each task, and the memory that each stack covers.
//!
//! Regions, profiles, stack figures and backtraces all take that from here. It knows no kernel and
//! no symbol. A task is a chain of frames, and is recognised by the address and the `sp` with which
//! one of its frames is left.
//!
//! Engines update the [`RecentCalls`] inline. All else is the slow path, which spills those to the
//! task's frames, does its work, and refills them with the innermost plain calls.

mod classify;
mod idioms;
mod inline;
mod open;
mod piece;
mod recent;
mod regions;
mod scan;
mod stacks;
mod task;

use std::ops::{Range, RangeInclusive};

use self::classify::JumpKind;
pub(crate) use self::classify::{Jump, MemoryView};
pub(crate) use self::idioms::{SpWrite, allocates, is_addi_sp};
use self::inline::InlineRegion;
pub(crate) use self::open::OpenedBy;
pub use self::piece::{Piece, PieceKind};
pub(crate) use self::recent::{CallRecord, Linkage, RecentCalls};
pub use self::scan::call_targets;
pub use self::stacks::{Collision, Stack, StackUser};
use self::stacks::{StackId, Stacks};
pub(crate) use self::task::Moment;
use self::task::{Frame, FrameKind, Load, Task};
use crate::instruction::Insn;
use crate::profile::FramePaths;
use crate::region::{Event, Regions};

pub(crate) const RA: u8 = 1;
pub(crate) const SP: u8 = 2;
/// The other link register, which millicode uses.
pub(crate) const T0: u8 = 5;

/// A larger drop of `sp` is taken for a switch to another stack.
const MAX_FRAME: u32 = 16 << 20;
/// The most that a kernel is taken to keep on the stack of a task that it resumes.
const MAX_CONTEXT: u32 = 1024;
/// Beyond so many, the task that has waited longest is taken to have ended.
const MAX_SUSPENDED: usize = 1024;
/// How many frames the slow path hands back to the engines.
const REFILL: usize = 16;

/// What a jump on the slow path has done to the frame on top.
pub(crate) enum Flow {
    /// It is the same frame, or a handler has redirected its task to another address.
    Jumped,
    /// It is a frame that was waiting for a callee, a handler or another task.
    Resumed,
    /// It is the first of a new task.
    Started,
}

/// One step of a backtrace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// A call, which will return to this address.
    Call {
        /// The address after the call.
        return_pc: u32,
    },
    /// An exception or an interrupt.
    Trap {
        /// The instruction that it came in, or before.
        pc: u32,
    },
}

pub(crate) struct Tracker {
    pub recent: RecentCalls,
    pub regions: Regions,
    /// An assumed call is under way, so what it calls has no time of its own.
    pub is_in_hardware: bool,
    /// The regions that blocks have opened, outermost first.
    inline: Vec<InlineRegion>,
    /// The highest `sp` that those have told the stack of since blocks began to run.
    touched_at: Option<u32>,
    task: Box<Task>,
    /// In the order in which they were suspended.
    #[allow(clippy::vec_box, reason = "every switch moves them")]
    suspended: Vec<Box<Task>>,
    tasks_begun: u32,
    stacks: Stacks,
    /// The stack that `sp` is in. It is `None` from a load of `sp` until its first use, and `load`
    /// is then set.
    stack: Option<StackId>,
    load: Option<Load>,
    /// The task that was split off last, until a profile has given it paths of its own.
    split: Option<u32>,
}

impl Tracker {
    pub fn new(entry: u32) -> Self {
        Self {
            recent: RecentCalls::new(),
            regions: Regions::default(),
            is_in_hardware: false,
            inline: Vec::new(),
            touched_at: None,
            task: Task::new(0, entry, None),
            suspended: Vec::new(),
            tasks_begun: 1,
            stacks: Stacks::default(),
            stack: None,
            load: Some(Load { value: 0, pc: entry, is_saved: false, completed_at: None }),
            split: None,
        }
    }

    /// The program begins here, and not at its entry.
    pub fn begin_at(&mut self, pc: u32) {
        self.task.entry = pc;
    }

    /// Begins the slow path: moves the recent calls to the task's frames.
    fn spill_recent(&mut self, sp: u32) {
        let count = self.recent.index();
        if count > 0 && self.stack.is_none() {
            self.resolve_stack(self.recent.records[1].sp);
        }
        self.task.top_mut().paths = self.recent.paths[0];
        self.spill_frames(1..=count);
        self.recent.top = 0;
        if self.stack.is_some() {
            let lowest = std::mem::replace(&mut self.recent.lowest_sp, sp);
            self.note_depth(sp, lowest);
        }
    }

    fn spill_frames(&mut self, indices: RangeInclusive<usize>) {
        for index in indices {
            let CallRecord { return_pc, sp } = self.recent.records[index];
            self.task.push(FrameKind::Call, (return_pc, sp), self.stack);
            self.task.top_mut().paths = self.recent.paths[index];
        }
    }

    /// `sp` has this value, and has been so low.
    fn note_depth(&mut self, sp: u32, lowest: u32) {
        if let Some(id) = self.stack {
            self.stacks.touch(id, sp);
            self.stacks.reach(id, lowest);
            self.task.reach((id, &self.stacks[id]), lowest);
        }
    }

    /// Ends the slow path: moves the innermost plain frames back to the recent calls.
    fn refill_recent(&mut self) {
        let frames = self.task.frames.iter().rev().take(REFILL);
        let count = frames.take_while(|it| it.is_plain() && it.stack == self.stack).count();
        let outer = self.task.frames.len() - 1 - count;
        for (index, frame) in self.task.frames[outer..].iter().enumerate() {
            let return_pc = frame.return_pc | u32::from(index == 0);
            self.recent.records[index] = CallRecord { return_pc, sp: frame.sp };
            self.recent.paths[index] = frame.paths;
        }
        self.task.frames.truncate(outer + 1);
        self.recent.top = count as u32;
    }

    fn enter_stack(&mut self, id: StackId, sp: u32) {
        (self.stack, self.load) = (Some(id), None);
        (self.recent.lowest_sp, self.recent.indirect_threshold) = (sp, RecentCalls::STACK_KNOWN);
        self.stacks.touch(id, sp);
    }

    fn leave_stack(&mut self, load: Load) {
        (self.stack, self.load) = (None, Some(load));
        (self.recent.lowest_sp, self.recent.indirect_threshold) = (u32::MAX, u32::MAX);
    }

    /// Whether the task has yet to put anything on a stack of its own.
    fn has_no_stack(&self) -> bool {
        self.task.home().is_none_or(|id| self.stacks[id].bytes() == 0)
    }

    /// Decides by its address which stack a loaded `sp` is in.
    fn resolve_stack(&mut self, sp: u32) {
        let Some(load) = self.load else { return };
        let is_home = self.task.level() == 0 && self.has_no_stack();
        let user = match self.task.level() {
            _ if is_home => StackUser::Task { entry: self.task.entry },
            0 => StackUser::Callees { switch: load.pc },
            _ => StackUser::Handlers,
        };
        let id = self.stacks.holding(sp).unwrap_or_else(|| self.stacks.begin(sp, user));
        if is_home {
            (self.task.frames[0].stack, self.task.frames[0].sp_left) = (Some(id), None);
        }
        self.enter_stack(id, sp);
    }

    /// An instruction has changed `sp` from one value to another.
    pub fn write_sp(&mut self, insn: &Insn, how: SpWrite, (from, to): (u32, u32)) {
        let stack = self.stack.map(|id| &self.stacks[id]);
        let is_frame = to < from && from - to <= MAX_FRAME;
        let is_release = to >= from && stack.is_some_and(|stack| to <= stack.top);
        let completed_at = matches!(how, SpWrite::Upper { .. }).then(|| insn.fall_through());
        let load = Load { value: to, pc: insn.pc, is_saved: how == SpWrite::Load, completed_at };
        match (how, self.load) {
            (SpWrite::Adjust, Some(half)) if half.completed_at == Some(insn.pc) => {
                self.load = Some(Load { value: to, completed_at: None, ..half });
            }
            (SpWrite::Adjust | SpWrite::Push, Some(_))
                if is_frame && !idioms::is_alignment(insn) =>
            {
                let first_call = (self.recent.top > 0).then(|| self.recent.records[1].sp);
                self.resolve_stack(first_call.map_or(from, |sp| sp.max(from)));
                self.recent.allocate(to);
            }
            (SpWrite::Adjust | SpWrite::Push, None) if is_frame => drop(self.recent.allocate(to)),
            (SpWrite::Adjust | SpWrite::Push, _) if is_release || is_addi_sp(insn) => {}
            // Leaving a function through its frame pointer, or the scope of an array.
            (SpWrite::Load, None) if is_release && self.is_in_own_frame(to) => {}
            _ => self.load_sp(from, load),
        }
    }

    /// Whether loading this into `sp` begins the task's stack anew while frames lie on it, as a
    /// warm restart does.
    pub fn is_restart(&self, sp: u32) -> bool {
        let home = self.task.home().filter(|&id| self.stacks[id].top == sp);
        let is_inside = |frame: &Frame| frame.stack == home && frame.sp < sp;
        home.is_some() && self.task.frames.iter().rev().take(REFILL).any(is_inside)
    }

    /// Leaves all frames, after a warm restart has loaded `sp`.
    pub fn restart(&mut self, sp: u32, now: Moment<'_>) {
        self.spill_recent(sp);
        self.task.unwind(1, true, now, &mut self.regions);
        self.note_focus(now);
        self.refill_recent();
    }

    fn is_in_own_frame(&self, sp: u32) -> bool {
        sp < self.recent.records[self.recent.index()].sp
            && (self.recent.top > 0 || self.task.top().stack == self.stack)
    }

    /// The host or a debugger has changed `sp`.
    pub fn set_sp(&mut self, pc: u32, (from, to): (u32, u32)) {
        if from != to {
            self.load_sp(from, Load { value: to, pc, is_saved: false, completed_at: None });
        }
    }

    fn load_sp(&mut self, from: u32, load: Load) {
        self.spill_recent(from);
        let (stack, top) = (self.stack, self.task.top_mut());
        if top.stack == stack || top.sp_left.is_none() {
            top.sp_left = Some(from);
        }
        self.leave_stack(load);
        self.refill_recent();
    }

    /// Pushes a call when the recent calls are full.
    pub fn call(&mut self, record: CallRecord) {
        self.spill_recent(record.sp);
        self.refill_recent();
        self.recent.follow(Linkage::Call, record, 0);
    }

    /// A trap has come in or before the instruction at `pc`.
    pub fn trap(&mut self, pc: u32, sp: u32, cycle: u64) {
        self.spill_recent(sp);
        let load = self.load;
        self.resolve_stack(sp);
        self.task.push(FrameKind::Trap, (pc, sp), self.stack);
        self.task.push_level(cycle, load);
        self.refill_recent();
    }

    /// Whether [`Self::jump`] may read the counters.
    pub fn may_need_counters(&self, jump: Jump) -> bool {
        let top = self.task.top();
        let is_plain = self.recent.top == 0 && top.is_plain() && top.returns_to(jump.target);
        !is_plain
            && (self.task.has_open_regions()
                || self.suspended.iter().any(|it| it.has_open_regions()))
    }

    /// A jump that the recent calls could not follow.
    pub fn jump(&mut self, jump: Jump, memory: &impl MemoryView, now: Moment<'_>) -> Flow {
        self.spill_recent(jump.sp);
        let flow = match self.classify(jump, memory) {
            JumpKind::Stays => {
                // The caller may have set `ra` without a call instruction, in which case there is
                // no frame.
                let is_due =
                    |open: &open::OpenRegion| open.how == OpenedBy::Call { ra: jump.target };
                if jump.linkage == Linkage::Return {
                    self.task.end_calls(self.task.top().depth, is_due, now, &mut self.regions);
                }
                self.resolve_stack(jump.sp);
                Flow::Jumped
            }
            JumpKind::Resumes { suspended, keep, is_longjmp } => {
                if let Some(index) = suspended {
                    let mut task = self.suspended.remove(index);
                    task.resume(now);
                    self.switch_to(task, now);
                }
                self.resume(jump, (keep, is_longjmp), now)
            }
            JumpKind::NewTask => {
                self.start_task(jump, now);
                Flow::Started
            }
        };
        self.note_focus(now);
        self.refill_recent();
        flow
    }

    fn switch_to(&mut self, task: Box<Task>, now: Moment<'_>) {
        let (number, entry) = (task.number, task.entry);
        self.regions.log(|| Event::Switch { task: number, entry, cycle: now.cycle });
        let left = std::mem::replace(&mut self.task, task);
        self.suspend(left, now);
    }

    fn suspend(&mut self, mut task: Box<Task>, now: Moment<'_>) {
        task.suspend(now);
        if self.suspended.len() == MAX_SUSPENDED {
            self.end_task(0, now);
        }
        self.suspended.push(task);
    }

    fn end_task(&mut self, index: usize, now: Moment<'_>) {
        let mut task = self.suspended.remove(index);
        task.resume(now);
        task.abandon(now, &mut self.regions);
    }

    /// A task begins on this stack, so any that began at the same address has ended.
    fn end_tasks_on(&mut self, stack: StackId, now: Moment<'_>) {
        let top = self.stacks[stack].top;
        for index in (0..self.suspended.len()).rev() {
            if self.suspended[index].home().is_some_and(|home| self.stacks[home].top == top) {
                self.end_task(index, now);
            }
        }
    }

    fn next_number(&mut self) -> u32 {
        self.tasks_begun = self.tasks_begun.wrapping_add(1);
        self.tasks_begun.wrapping_sub(1)
    }

    fn start_task(&mut self, Jump { target, sp, .. }: Jump, now: Moment<'_>) {
        let user = StackUser::Task { entry: target };
        // The kernel may have made a call on the new stack already.
        let is_unclaimed = |&id: &StackId| {
            self.stacks[id].top == sp && !matches!(self.stacks[id].user, StackUser::Task { .. })
        };
        let id = self.stack.filter(is_unclaimed).unwrap_or_else(|| self.stacks.begin(sp, user));
        self.stacks[id].user = user;
        self.end_tasks_on(id, now);
        let task = Task::new(self.next_number(), target, Some(id));
        self.switch_to(task, now);
        self.restore_context(id, sp);
        let traps = self.suspended.iter().rev().filter_map(|task| task.innermost_trap());
        let mut hosts = traps.filter(|trap| sp <= trap.sp).filter_map(|trap| trap.stack);
        if let Some(host) = hosts.find(|&host| host != id && self.stacks[host].holds(sp)) {
            self.stacks.note_nested(host, id);
        }
    }

    /// A task goes on with this `sp`. Its saved registers lay between the loaded value and here,
    /// and count as stack.
    fn restore_context(&mut self, id: StackId, sp: u32) {
        let loaded =
            self.load.filter(|load| load.is_saved && sp.wrapping_sub(load.value) <= MAX_CONTEXT);
        self.enter_stack(id, sp);
        loaded.into_iter().for_each(|load| self.stacks.reach(id, load.value));
    }

    /// Goes on in the last of the first `keep` frames.
    fn resume(&mut self, jump: Jump, (keep, is_longjmp): (usize, bool), now: Moment<'_>) -> Flow {
        let left = self.task.frames.get(keep).copied();
        let stack = match left {
            Some(frame) if frame.sp != jump.sp => None,
            Some(frame) => frame.stack,
            None => self.task.top().stack,
        };
        if left.is_some_and(|frame| frame.kind == FrameKind::Call) {
            self.split_coroutine(keep, now);
        }
        let level =
            self.task.levels.iter().rev().find(|it| Some(it.depth) == left.map(|it| it.depth));
        let pending = level.and_then(|level| level.load).filter(|_| !is_longjmp);
        self.task.unwind(keep, is_longjmp, now, &mut self.regions);
        match stack {
            Some(id) => {
                self.stacks.resume(id);
                self.restore_context(id, jump.sp);
            }
            None => self.resolve_stack(jump.sp),
        }
        if self.task.top().stack != self.stack && self.task.top().kind != FrameKind::Root {
            self.task.top_mut().sp_left.get_or_insert(left.map_or(jump.sp, |frame| frame.sp));
        }
        pending.into_iter().for_each(|load| self.leave_stack(load));
        let is_redirected =
            left.is_some_and(|it| it.kind == FrameKind::Trap && !it.returns_to(jump.target));
        if is_redirected && !is_longjmp { Flow::Jumped } else { Flow::Resumed }
    }

    /// A function that was called on a stack of its own, and switches back without having returned,
    /// is a task.
    fn split_coroutine(&mut self, keep: usize, now: Moment<'_>) {
        let frames = &self.task.frames;
        let Some(index) =
            (keep + 1..frames.len()).find(|&at| frames[at].stack != frames[keep].stack)
        else {
            return;
        };
        let first = frames[index];
        let Some(id) = first.stack.filter(|_| first.kind == FrameKind::Call) else { return };
        if matches!(self.stacks[id].user, StackUser::Callees { .. })
            && self.stacks[id].top == first.sp
        {
            self.end_tasks_on(id, now);
            let number = self.next_number();
            let task = self.task.split_off(index, number, first.return_pc.wrapping_sub(2));
            self.suspend(task, now);
            self.split = Some(number);
        }
    }

    /// The paths in the frames of a task that has just been split off, outermost first.
    pub fn take_split(&mut self) -> impl Iterator<Item = &mut FramePaths> {
        let number = self.split.take();
        let task = self.suspended.last_mut().filter(|task| Some(task.number) == number);
        task.into_iter().flat_map(|task| task.frames[1..].iter_mut().map(|frame| &mut frame.paths))
    }

    /// That of the running task.
    pub fn task_number(&self) -> u32 {
        self.task.number
    }

    /// How many frames lie outside the one on top.
    #[inline]
    pub fn depth(&self) -> u64 {
        self.task.top().depth + u64::from(self.recent.top)
    }

    /// The calls and traps that led to the frame on top, innermost first.
    pub fn callers(&self) -> impl Iterator<Item = Caller> {
        let recent = self.recent.records[1..=self.recent.index()].iter().rev();
        let older = self.task.frames.iter().rev().filter_map(|frame| match frame.kind {
            FrameKind::Root => None,
            FrameKind::Call => Some(Caller::Call { return_pc: frame.return_pc }),
            FrameKind::Trap => Some(Caller::Trap { pc: frame.return_pc }),
        });
        recent.map(|record| Caller::Call { return_pc: record.return_pc }).chain(older)
    }

    /// The stacks that have held anything, in the order of their first use.
    pub fn stacks(&self, sp: u32) -> Vec<Stack> {
        let mut stacks = self.stacks.clone();
        if let Some(id) = self.stack {
            stacks.touch(id, sp);
            stacks.reach(id, self.recent.lowest_sp);
        }
        stacks.all.retain(|stack| stack.bytes() > 0);
        stacks.all
    }

    pub fn heaps(&self) -> &[Range<u32>] {
        &self.stacks.heaps
    }

    /// The frame on top has entered `sbrk`.
    pub fn enter_sbrk(&mut self, increment: i32, sp: u32) {
        self.spill_recent(sp);
        self.task.top_mut().is_watched = true;
        self.task.sbrk = Some((self.task.top().depth, increment));
        self.refill_recent();
    }

    /// If `sbrk` has just returned, notes what it gave.
    pub fn leave_sbrk(&mut self, result: u32) {
        let depth = self.depth();
        let Some((_, increment)) = self.task.sbrk.take_if(|call| call.0 > depth) else { return };
        if let Some(end) = result.checked_add_signed(increment).filter(|_| result != u32::MAX) {
            self.stacks.move_heap_end(result, end);
        }
    }
}
