//! What compiled code calls for anything rare: the same functions that the operations use.

use crate::blocks::careful;
use crate::blocks::crossing::{self, Next};
use crate::blocks::graph::{Budget, Direct, Graph, Node, Way};
use crate::instruction::{Action, TABLE};
use crate::machine::board::Board;
use crate::timing::Steer;

/// A [`Next`] in two registers.
#[repr(C)]
pub(super) struct Onward<'a>(Option<&'a Node>, Budget);

impl<'a> From<Next<'a>> for Onward<'a> {
    #[inline(always)]
    fn from(next: Next<'a>) -> Self {
        next.map_or(Self(None, Budget::new(0)), |(node, budget)| Self(Some(node), budget))
    }
}

impl<'a> From<Onward<'a>> for Next<'a> {
    #[inline(always)]
    fn from(Onward(node, budget): Onward<'a>) -> Self {
        node.map(|node| (node, budget))
    }
}

type Function =
    for<'a> extern "sysv64" fn(&mut Board, &'a Graph, &'a Node, Budget, u32) -> Onward<'a>;

macro_rules! helpers {
    (|$board:ident, $graph:ident, $node:ident, $budget:ident, $arg:ident| {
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
                $board: &mut Board,
                $graph: &'a Graph,
                $node: &'a Node,
                $budget: Budget,
                $arg: u32,
            ) -> Onward<'a> {
                $body.into()
            }
            function
        },)*];
    };
}

helpers!(|board, graph, node, budget, arg| {
    /// Each of these three takes an operation's index above its row. No other helper reads or
    /// writes the guest's registers.
    Instruction => instruction::<false>(board, graph, node, budget, arg),
    CachedAccess => instruction::<true>(board, graph, node, budget, arg),
    Varying => careful::varying(board, graph, node, &graph.ops[arg as usize >> 8], budget),
    /// Takes the instruction's index.
    Before => crossing::leave(graph, node, Way::Before(arg as u8), budget),
    /// Takes the way.
    Direct => crossing::direct_in_full(board, graph, node, Direct::ALL[arg as usize], budget),
    /// Each of these three takes the target. For the first two, the predictor has done its part.
    Hit => crossing::computed(board, graph, node, Way::jump(Steer::Hit, arg), budget),
    Wrong => crossing::computed(board, graph, node, Way::jump(Steer::Wrong, arg), budget),
    Jalr => match crossing::quick_jump(board, node, arg) {
        Some(steer) => crossing::computed(board, graph, node, Way::jump(steer, arg), budget),
        None => crossing::missed_jump(board, graph, node, arg, budget),
    },
    Jal => match crossing::quick_jump(board, node, node.target) {
        Some(Steer::Late) => crossing::direct(board, graph, node, Direct::TakenLate, budget),
        Some(_) => crossing::direct(board, graph, node, Direct::Taken, budget),
        None => crossing::resolve::<true>(board, graph, node, (true, node.target), budget),
    },
    NotTaken => crossing::unlisted_branch::<false>(board, graph, node, budget),
    Taken => crossing::unlisted_branch::<true>(board, graph, node, budget),
    NotTakenStrays => crossing::stray::<false, false>(board, graph, node, budget),
    TakenStrays => crossing::stray::<true, false>(board, graph, node, budget),
});

#[inline(always)]
fn instruction<'a, const CACHED: bool>(
    board: &mut Board,
    graph: &'a Graph,
    node: &'a Node,
    budget: Budget,
    arg: u32,
) -> Next<'a> {
    let (op, spec) = (&graph.ops[arg as usize >> 8], &TABLE[arg as usize & 0xff]);
    let Action::Compute(eval) = spec.action else {
        return careful::access::<CACHED>(board, graph, node, (op, spec.action), budget);
    };
    let b = if spec.format.has_immediate() { op.imm } else { board.get(op.rs2) };
    board.registers[usize::from(op.rd)] = eval(board.get(op.rs1), b);
    Some((node, budget))
}
