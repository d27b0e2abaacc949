//! Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use signal_hook::consts::SIGINT;
use signal_hook::flag;

/// How long a run has to end by itself, before another Ctrl-C kills the process.
const GRACE: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(50);

static PRESSED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C only sets [`pressed`]. If that cannot be arranged, it kills as before.
pub(super) fn catch() {
    // Not at once: some tools send one interruption twice, to the process and to its group.
    let impatient = Arc::new(AtomicBool::new(false));
    let _ = flag::register_conditional_default(SIGINT, Arc::clone(&impatient));
    let _ = flag::register(SIGINT, Arc::clone(&PRESSED));
    let _ = thread::Builder::new().spawn(move || {
        while !pressed() {
            thread::sleep(POLL);
        }
        thread::sleep(GRACE);
        impatient.store(true, Ordering::Relaxed);
    });
}

pub(super) fn pressed() -> bool {
    PRESSED.load(Ordering::Relaxed)
}
