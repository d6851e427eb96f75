//! What a prepared instruction does when it is run.

use crate::memory::Spaces;
use crate::outcome::Fallible;
use crate::warp::{Condition, Destination, Pair, Signed, Single, SingleResult, Source, Warp};

pub trait Computation:
    Fn(&mut Warp, &mut Spaces<'_, '_>) -> Fallible + Send + Sync + 'static
{
}

impl<F: Fn(&mut Warp, &mut Spaces<'_, '_>) -> Fallible + Send + Sync + 'static> Computation for F {}

pub enum Action {
    /// Changes registers or memory for the active lanes, which all go on to the next instruction.
    Compute(Box<dyn Computation>),
    Simple(Simple),
    Control(Control),
}

/// The instructions that most of a kernel consists of, which are [run in series](super::series).
///
/// With a fourth kind the compiler would choose by a table of jumps, which is as slow as a call.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Simple {
    /// `a * b + c` in singles, rounded to the nearest.
    Fused(SingleResult, [Single; 3]),
    /// The first where the condition holds, and else the second.
    Choice(Destination, Condition, [Single; 2]),
    /// Of integers, with no carries.
    Sum(Destination, [Signed; 3]),
}

/// What only the scheduler can do.
#[derive(Clone, Copy)]
pub enum Control {
    Branch {
        condition: Condition,
        /// Whether all lanes go if any would.
        is_for_all: bool,
        target: u64,
    },
    /// All lanes go, or none, by whether some lane of a mask is missing.
    BranchOnDivergence {
        mask: Signed,
        /// A lane where this is false counts as missing.
        is_present: Condition,
        goes_if_missing: bool,
        target: u64,
    },
    /// Goes to `base + offset`, which may differ between lanes.
    Jump {
        condition: Condition,
        offset: Pair,
        base: u64,
    },
    Exit(Condition),
    /// Waits for the lanes that this convergence barrier names.
    Converge(u8),
    /// Waits for the lanes of a mask.
    Gather(Signed, Gathering),
    EndCollective,
    Barrier(Barrier),
    /// Waits for the other three warps of the warpgroup.
    WarpgroupBarrier,
    ArriveAtCluster,
    /// Waits until all threads of the cluster have arrived.
    WaitForCluster,
    Yield,
    Trap,
    Unsupported,
}

/// How lanes go on after they have waited for each other.
#[derive(Clone, Copy, PartialEq)]
pub enum Gathering {
    /// Each from where it is.
    Plain,
    /// The same, but apart from those with another mask.
    Exclusive,
    /// Those with one mask run one copy of the code up to `ENDCOLLECTIVE`. Then each goes to its target.
    Collective { target: u64 },
}

#[derive(Clone, Copy)]
pub struct Barrier {
    pub number: Source,
    /// How many threads it waits for. With none, or 0, that is the whole block.
    pub threads: Source,
    /// Whether one register holds both, with the threads in its upper half.
    pub is_packed: bool,
    /// Whether the warp waits, or only says that it has come.
    pub waits: bool,
    pub vote: Option<(Vote, Condition)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Vote {
    All,
    Any,
}

/// Runs a computation for those of the active lanes where the guard holds.
pub fn guarded(guard: Condition, computation: Box<dyn Computation>) -> Box<dyn Computation> {
    Box::new(move |warp: &mut Warp, spaces: &mut Spaces<'_, '_>| {
        let all = warp.active;
        let passing = all & warp.test(guard);
        if passing != 0 {
            warp.active = passing;
            computation(warp, spaces)?;
            warp.active = all;
        }
        Ok(())
    })
}

pub fn nothing() -> Action {
    plain(|_, _| Ok(()))
}

pub fn plain(
    computation: impl Fn(&mut Warp, &mut Spaces<'_, '_>) -> Fallible + Send + Sync + 'static,
) -> Action {
    Action::Compute(boxed(computation))
}

pub fn boxed(
    computation: impl Fn(&mut Warp, &mut Spaces<'_, '_>) -> Fallible + Send + Sync + 'static,
) -> Box<dyn Computation> {
    Box::new(computation)
}

/// Only tells the compiler the types of a closure's arguments.
#[cfg(target_arch = "x86_64")]
pub fn typed<F: Fn(&mut Warp, &mut Spaces<'_, '_>) -> Fallible>(computation: F) -> F {
    computation
}

/// Boxes a computation whose warp is [`Vectors`](crate::warp::Vectors) of a unit that this CPU has.
#[cfg(target_arch = "x86_64")]
macro_rules! with_features {
    ($features:literal, $unit:ty, |$warp:ident, $spaces:ident| $body:expr) => {{
        use $crate::instructions::action::{self, Computation};
        // A closure has the CPU features of the function that it is written in.
        #[target_feature(enable = $features)]
        fn inlined(computation: impl Computation) -> Box<dyn Computation> {
            #[allow(clippy::redundant_closure)]
            action::boxed(move |warp, spaces| computation(warp, spaces))
        }
        let computation = action::typed(
            #[inline(always)]
            move |warp, $spaces| {
                let $warp = &mut $crate::warp::Vectors::<$unit>::new(warp);
                $body;
                Ok(())
            },
        );
        // SAFETY: the CPU has those features.
        unsafe { inlined(computation) }
    }};
}

/// The same, with the best unit that this CPU has.
macro_rules! vectorised {
    (|$warp:ident, $spaces:ident| $body:expr) => {{
        use $crate::instructions::action;
        use $crate::{vector, warp::Vectors};
        match () {
            #[cfg(target_arch = "x86_64")]
            () if vector::Avx512::is_available() => action::with_features!(
                "avx512dq,avx512bw,avx512vl,bmi1,bmi2",
                vector::Avx512,
                |$warp, $spaces| $body
            ),
            #[cfg(target_arch = "x86_64")]
            () if vector::Avx2::is_available() => {
                action::with_features!("avx2,fma,bmi1,bmi2", vector::Avx2, |$warp, $spaces| $body)
            }
            () => action::boxed(move |warp, $spaces| {
                let $warp = &mut Vectors::<vector::Portable>::new(warp);
                $body;
                Ok(())
            }),
        }
    }};
}

/// The action of an instruction that kernels run often.
macro_rules! often {
    (|$warp:ident| $body:expr) => {
        often!(|$warp, _spaces| $body)
    };
    (|$warp:ident, $spaces:ident| $body:expr) => {{
        use $crate::instructions::action::{Action, vectorised};
        Some(Action::Compute(vectorised!(|$warp, $spaces| $body)))
    }};
}

/// The action of any other, which is not worth compiling twice.
macro_rules! seldom {
    (|$warp:ident| $body:expr) => {
        seldom!(|$warp, _spaces| $body)
    };
    (|$warp:ident, $spaces:ident| $body:expr) => {
        Some($crate::instructions::action::plain(move |$warp, $spaces| {
            $body;
            Ok(())
        }))
    };
}

#[cfg(target_arch = "x86_64")]
pub(super) use with_features;
pub(super) use {often, seldom, vectorised};
