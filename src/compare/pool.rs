//! Runs variants on several threads. Each run is alone on its thread, so results never differ.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock};

use rvcost_isa_sim::Ext;

use super::Run;
use crate::Setup;
use crate::simulation::{Monitor, Simulation};

/// Follows the runs from outside.
pub(crate) trait Progress: Sync {
    /// A run starts. Its monitor is dropped when it ends.
    fn start(&self, setup: &Setup) -> impl Monitor;
}

/// The results, in the order of `variants`.
pub(crate) fn run_all(
    variants: Vec<Setup>,
    threads: NonZeroUsize,
    progress: &impl Progress,
) -> Vec<Run> {
    let mut order: Vec<usize> = (0..variants.len()).collect();
    order.sort_by_key(|&at| Reverse(expected_length(&variants[at])));
    let mut results = map(&order, threads, |&at| {
        let mut monitor = progress.start(&variants[at]);
        (at, Simulation::new(&variants[at]).and_then(|it| it.run(&mut monitor)))
    });
    results.sort_by_key(|(at, _)| *at);
    variants.into_iter().zip(results).map(|(setup, (_, result))| Run { setup, result }).collect()
}

/// What `work` makes of each item. The items are begun in order.
pub(crate) fn map<T: Sync, U: Send + Sync>(
    items: &[T],
    threads: NonZeroUsize,
    work: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
    let queue = Mutex::new(items.iter().zip(&results));
    let next = || queue.lock().ok()?.next();
    let worker = || {
        while let Some((item, result)) = next() {
            result.get_or_init(|| work(item));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.get().min(items.len()) {
            // If the host refuses a thread, the others take its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, worker);
        }
        worker();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// What both make, side by side if there may be two threads.
pub(crate) fn join<A: Send + Sync, B: Send + Sync>(
    threads: NonZeroUsize,
    first: impl Fn() -> A + Sync,
    second: impl Fn() -> B + Sync,
) -> (A, B) {
    let both = (OnceLock::new(), OnceLock::new());
    map(&[true, false], threads, |&is_first| match is_first {
        true => drop(both.0.set(first())),
        false => drop(both.1.set(second())),
    });
    both.0.into_inner().zip(both.1.into_inner()).expect("`map` does every item")
}

/// The threads that the user allows, or else the host's cores.
pub(crate) fn threads(jobs: Option<NonZeroUsize>) -> NonZeroUsize {
    jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
}

/// A rank by host time. Starting the longest first keeps all threads busy to the end.
pub(crate) fn expected_length(setup: &Setup) -> (bool, bool, bool) {
    let backend = setup.firmware.workload().and_then(|workload| {
        setup.resolved_backend(workload).ok().map(|backend| (backend, &workload.backends[0]))
    });
    let in_software = !backend.is_some_and(|(backend, _)| backend.needs_accelerator());
    let slow_library = backend.is_some_and(|(backend, default)| backend != default);
    let no_multiplier = setup.resolved_isa().is_ok_and(|isa| !isa.has(Ext::M));
    (in_software, slow_library, no_multiplier)
}
