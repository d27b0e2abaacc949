//! What compiled code calls for anything rare: the same functions that the operations use.

use crate::blocks::chaining::{self, Next};
use crate::blocks::graph::{BlockVersion, Budget, Direct, ExitKind, Graph};
use crate::blocks::{regions, slow_path};
use crate::instruction::{Action, TABLE, row};
use crate::machine::guest_state::GuestState;
use crate::timing::Steer;
use crate::timing::predictor::Kind;

/// A [`Next`] in two registers.
#[repr(C)]
pub(super) struct Continue<'a>(Option<&'a BlockVersion>, Budget);

impl<'a> From<Next<'a>> for Continue<'a> {
    #[inline(always)]
    fn from(next: Next<'a>) -> Self {
        next.map_or(Self(None, Budget::new(0)), |(version, budget)| Self(Some(version), budget))
    }
}

impl<'a> From<Continue<'a>> for Next<'a> {
    #[inline(always)]
    fn from(Continue(version, budget): Continue<'a>) -> Self {
        version.map(|version| (version, budget))
    }
}

type Function = for<'a> extern "sysv64" fn(
    &mut GuestState,
    &'a Graph,
    &'a BlockVersion,
    Budget,
    u32,
) -> Continue<'a>;

macro_rules! helpers {
    (|$guest:ident, $graph:ident, $version:ident, $budget:ident, $arg:ident| {
        $($(#[$doc:meta])* $name:ident => $body:expr,)*
    }) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Helper {
            $($(#[$doc])* $name,)*
        }

        /// In the order of [`Helper`].
        pub(super) const FUNCTIONS: &[Function] = &[$({
            #[allow(unused_variables)]
            extern "sysv64" fn function<'a>(
                $guest: &mut GuestState,
                $graph: &'a Graph,
                $version: &'a BlockVersion,
                $budget: Budget,
                $arg: u32,
            ) -> Continue<'a> {
                $body.into()
            }
            function
        },)*];
    };
}

helpers!(|guest, graph, version, budget, arg| {
    /// Each of these seven takes an operation's index, shifted left by 8, with its row in the low
    /// byte. No other helper uses `a0` to `a7`.
    Instruction => instruction::<false>(guest, graph, version, budget, arg),
    CachedAccess => instruction::<true>(guest, graph, version, budget, arg),
    CachedLoadWord => word::<{ row("lw") }>(guest, graph, version, arg, budget),
    CachedStoreWord => word::<{ row("sw") }>(guest, graph, version, arg, budget),
    Csr => slow_path::csr_or_atomic::<true>(guest, graph, version, &graph.ops[arg as usize >> 8], budget),
    Atomic => slow_path::csr_or_atomic::<false>(guest, graph, version, &graph.ops[arg as usize >> 8], budget),
    Whole => slow_path::whole(guest, graph, version, &graph.ops[arg as usize >> 8], budget),
    /// Takes the lower half of the exit's key.
    After => {
        let [latency, data_wait, index, _] = arg.to_le_bytes();
        chaining::computed(guest, graph, version, ExitKind::After { index, latency, data_wait }, budget)
    },
    /// Takes the instruction's index.
    Before => chaining::leave(graph, version, ExitKind::Before(arg as u8), budget),
    /// Takes the number of a direct exit.
    Direct => chaining::direct_slow(guest, graph, version, Direct::ALL[arg as usize], budget),
    /// Each of these two takes the target of a `jalr`, for which the predictor has done its part.
    Hit => chaining::computed(guest, graph, version, ExitKind::jump(Steer::Hit, arg), budget),
    Wrong => chaining::computed(guest, graph, version, ExitKind::jump(Steer::Wrong, arg), budget),
    /// Takes the target of a return that the recent calls could not follow.
    UnusualReturn => regions::unusual_return(guest, graph, version, arg, budget),
    /// After these two, the block goes on in the version that they return.
    RegionAtStart => regions::at_start(guest, graph, version, budget),
    BeginMark => regions::begin_mark(guest, graph, version, budget),
    /// The rest run the predictor. The last two take the target.
    NotTaken => chaining::branch::<false>(guest, graph, version, budget),
    Taken => chaining::branch::<true>(guest, graph, version, budget),
    Jump => chaining::resolve(guest, graph, version, (Kind::Jump, true, version.control.target()), budget),
    Call => chaining::resolve(guest, graph, version, (Kind::Call, true, version.control.target()), budget),
    Return => chaining::resolve(guest, graph, version, (Kind::Return, true, arg), budget),
    Indirect => chaining::resolve_jump(guest, graph, version, arg, budget),
});

#[inline(always)]
fn instruction<'a, const CACHED: bool>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    budget: Budget,
    arg: u32,
) -> Next<'a> {
    let (op, spec) = (&graph.ops[arg as usize >> 8], &TABLE[arg as usize & 0xff]);
    let Action::Compute(eval) = spec.action else {
        return slow_path::access::<CACHED>(guest, graph, version, (op, spec.action), budget);
    };
    let b = if spec.format.has_immediate() { op.imm } else { guest.get(op.rs2) };
    guest.registers[usize::from(op.rd)] = eval(guest.get(op.rs1), b);
    Some((version, budget))
}

/// The most common of [`instruction`]'s cases, on a core with caches.
#[inline(always)]
fn word<'a, const ROW: usize>(
    guest: &mut GuestState,
    graph: &'a Graph,
    version: &'a BlockVersion,
    arg: u32,
    budget: Budget,
) -> Next<'a> {
    let access = (&graph.ops[arg as usize >> 8], const { TABLE[ROW].action });
    slow_path::access::<true>(guest, graph, version, access, budget)
}
