//! Names each distinct chain of calls that the tracker goes through.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Call, CallPath, Entered, Functions, Site};

/// Past this many paths, a new callee is charged to its caller's path.
const MAX_PATHS: usize = 1 << 18;
const NO_CALLER: u32 = u32::MAX;

/// What a profile keeps in each of the tracker's frames.
#[derive(Clone, Copy, Default)]
pub(crate) struct FramePaths {
    /// The path at its entry, and now, after its tail calls.
    first: u32,
    pub current: u32,
}

pub(super) struct Paths {
    pub functions: Functions,
    pub paths: Vec<CallPath>,
    /// For each path, whether its function is not among its callers.
    is_new: Vec<bool>,
    /// The entries of all paths. The first call of a function need not search its callers.
    entries: FxHashSet<u32>,
    pub calls: Vec<Call>,
    /// By path, site and entry. `None` if it leads to another piece of the same call.
    call_ids: FxHashMap<(u32, Site, u32), Option<u32>>,
    /// For each call, its entry.
    call_entries: Vec<u32>,
    /// For each path, the call that it made last. Calls are numbered as they first happen, so its
    /// next is often that one or the one after, which spares a look-up in a large table.
    last_calls: Vec<u32>,
    /// The call that was made last, until its first instruction has run.
    uncounted: Option<u32>,
    pub overflowed: bool,
}

impl Paths {
    pub fn new(functions: Functions) -> Self {
        let (paths, is_new, entries, calls, call_ids) = Default::default();
        Self {
            functions,
            paths,
            is_new,
            entries,
            calls,
            call_ids,
            call_entries: Vec::new(),
            last_calls: Vec::new(),
            uncounted: None,
            overflowed: false,
        }
    }

    /// An instruction is about to be charged.
    #[inline]
    pub fn count_call(&mut self, counts: bool) {
        if let Some(call) = self.uncounted.take() {
            self.calls[call as usize].count += u64::from(counts);
        }
    }

    /// A frame whose caller is in the path `from`.
    #[inline]
    pub fn enter(&mut self, from: u32, site: Site, entry: u32, how: Entered) -> FramePaths {
        let is_it = |&id: &u32| {
            self.calls
                .get(id as usize)
                .is_some_and(|it| (it.caller, (it.site, it.site_word)) == (Some(from), site))
                && self.call_entries[id as usize] == entry
        };
        let last = self.last_calls.get(from as usize);
        let guessed = last.and_then(|&last| [last + 1, last].into_iter().find(is_it));
        let known = guessed.map(Some).or_else(|| self.call_ids.get(&(from, site, entry)).copied());
        self.uncounted = known.unwrap_or_else(|| self.new_call(from, site, entry, how));
        if let (Some(last), Some(call)) = (self.last_calls.get_mut(from as usize), self.uncounted) {
            *last = call;
        }
        let caller = if from == NO_CALLER { 0 } else { from };
        let path = self.uncounted.map_or(caller, |call| self.calls[call as usize].callee);
        FramePaths { first: path, current: path }
    }

    /// The first frame of a task.
    pub fn start(&mut self, pc: u32) -> FramePaths {
        self.enter(NO_CALLER, (0, 0), pc, Entered::Start)
    }

    /// The path in the frame's chain of tail calls that is in the same function as `pc`.
    pub fn earlier_in(&self, frame: FramePaths, pc: u32) -> Option<u32> {
        let caller = |&at: &u32| self.paths[at as usize].caller.filter(|_| at != frame.first);
        let function = |pc| self.functions.piece(pc).map(|piece| piece.function);
        let mut chain = std::iter::successors(Some(frame.current), caller);
        chain.find(|&at| function(self.paths[at as usize].entry) == function(pc))
    }

    /// Control has gone from `site` to `pc` within a frame.
    pub fn jump(&mut self, frame: &mut FramePaths, site: Site, pc: u32) {
        if self.functions.index(site.0) == self.functions.index(pc) {
            return;
        }
        // The way back into the middle of a function is no call.
        let is_entry = self.functions.piece(pc).is_some_and(|piece| piece.entry == pc);
        let earlier = if is_entry { None } else { self.earlier_in(*frame, pc) };
        frame.current =
            earlier.unwrap_or_else(|| self.enter(frame.current, site, pc, Entered::Tail).current);
    }

    /// Gives the frames of a new task, outermost first, paths that leave out who started it.
    pub fn detach<'a>(&mut self, frames: impl Iterator<Item = &'a mut FramePaths>) {
        let mut outer = None;
        for frame in frames {
            let caller = |&at: &u32| self.paths[at as usize].caller.filter(|_| at != frame.first);
            let chain: Vec<u32> = std::iter::successors(Some(frame.current), caller).collect();
            for (index, &old) in chain.iter().rev().enumerate() {
                let CallPath { site, site_word, entry, how, .. } = self.paths[old as usize];
                let new = match outer {
                    Some(outer) => self.enter(outer, (site, site_word), entry, how),
                    None => self.start(entry),
                };
                *frame = if index == 0 { new } else { FramePaths { first: frame.first, ..new } };
                outer = Some(new.current);
            }
            self.uncounted = None;
        }
    }

    #[cold]
    fn new_call(&mut self, from: u32, site: Site, entry: u32, how: Entered) -> Option<u32> {
        if self.call_ids.len() >= MAX_PATHS {
            self.overflowed = true;
            return None;
        }
        let piece = self.functions.piece(entry).filter(|piece| piece.entry == entry);
        let goes_on = matches!(how, Entered::Call | Entered::Tail)
            && piece.is_some_and(|it| {
                !it.begins_call(self.functions.piece(site.0), how == Entered::Call)
            });
        let id = (!goes_on).then(|| {
            let caller = Some(from).filter(|&from| from != NO_CALLER);
            let (site, site_word) = site;
            let callee = self.extend(CallPath { caller, site, site_word, entry, how });
            self.calls.push(Call { caller, site, site_word, callee, count: 0 });
            self.call_entries.push(entry);
            self.calls.len() as u32 - 1
        });
        self.call_ids.insert((from, site, entry), id);
        id
    }

    /// Recursion goes back to an earlier path, but only to one with the same functions in it. So a
    /// function is in the path of all that runs while it is on the stack.
    fn extend(&mut self, path: CallPath) -> u32 {
        let was_entered = !self.entries.insert(path.entry);
        let innermost = path.caller.filter(|_| was_entered);
        let chain = || std::iter::successors(innermost, |&at| self.paths[at as usize].caller);
        let is_same = |at: &u32| self.paths[*at as usize].entry == path.entry;
        let alike = 1 + chain().take_while(|&at| !self.is_new[at as usize]).count();
        let (earlier, is_new) =
            (chain().take(alike).find(is_same), !chain().any(|at| is_same(&at)));
        earlier.unwrap_or_else(|| {
            self.paths.push(path);
            self.is_new.push(is_new);
            self.last_calls.push(0);
            self.paths.len() as u32 - 1
        })
    }
}
