//! Which parameters are pointers, and what is done through each.
//!
//! Only the high word of an address is followed. An index reaches that word only as a carry or as
//! a product, so it drops out, and what is left is the pointer.

use std::ops::BitOr;

use super::constants::Constants;
use super::decode::Space;
use super::graph::{Graph, MemoryAccess, Op, PerValue, Value};
use super::lower;
use super::reads::{Reads, Target};
use crate::types::inference::{Accesses, Clues, Direction};

/// How well a value does as the high word of an address. Of two terms of a sum, the better one is
/// taken for the pointer, and the other for an offset.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    #[default]
    None,
    /// A parameter that is also used as a number.
    Numeric,
    /// From memory, or from the driver.
    Foreign,
    Param,
    /// A parameter that is an address by itself somewhere.
    Proven,
}

/// The part that proven pointers have in a value.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Share {
    #[default]
    None,
    /// It may be the high word of one, perhaps moved by an offset.
    Carried,
    /// It may depend on the distance between two. Added to one pointer, that can give another.
    Mixed,
}

/// What is done through a value, as the high word of an address.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Dereferences {
    /// Whether it is the only candidate for some address.
    pub(super) is_proven: bool,
    pub(super) direction: Direction,
    pub(super) elements: Accesses,
}

impl Dereferences {
    pub(super) fn join(self, other: Self) -> Self {
        Self {
            is_proven: self.is_proven || other.is_proven,
            direction: self.direction | other.direction,
            elements: self.elements.join(other.elements),
        }
    }
}

pub(super) struct Pointers<'a> {
    graph: &'a Graph,
    accesses: Vec<&'a MemoryAccess>,
    clues: &'a PerValue<Clues>,
    ranks: PerValue<Rank>,
    shares: PerValue<Share>,
    pub(super) dereferences: PerValue<Dereferences>,
}

impl<'a> Pointers<'a> {
    pub(super) fn new(
        graph: &'a Graph,
        constants: &Constants<'_>,
        reads: &Reads,
        clues: &'a PerValue<Clues>,
        is_aligned: impl Fn(i32) -> bool,
    ) -> Option<Self> {
        let mut origins = graph.table(Rank::None);
        for value in graph.values() {
            if matches!(graph.op(value), Op::Loaded | Op::External | Op::ParamAddress { .. }) {
                origins[value] = Rank::Foreign;
            }
        }
        for read in reads.all.iter().filter(|read| read.size == 4 && read.stride % 4 == 0) {
            if let Target::Value(value) = read.target
                && is_aligned(read.offset.wrapping_sub(4))
            {
                let is_number = clues[value].has(Clues::SCALED | Clues::SIGNED | Clues::FLOAT);
                origins[value] = if is_number { Rank::Numeric } else { Rank::Param };
            }
        }
        let mut pointers = Self {
            graph,
            accesses: graph.accesses.iter().filter(|it| constants.is_reached(it.path)).collect(),
            clues,
            ranks: rank(graph, &origins)?,
            shares: graph.table(Share::None),
            dereferences: graph.table(Dereferences::default()),
        };
        let made_as = made_as(graph)?;
        pointers.follow(&made_as);
        // The first round proves some pointers. They settle the sums that it had to leave open, and
        // show which of the loaded values are pointers themselves.
        let mut needs_second_round = false;
        for value in graph.values() {
            let Dereferences { is_proven, direction, .. } = pointers.dereferences[value];
            match origins[value] {
                Rank::Param if is_proven => origins[value] = Rank::Proven,
                Rank::Param => needs_second_round |= direction.is_dereferenced(),
                _ => needs_second_round |= is_proven && graph.op(value) == Op::Loaded,
            }
        }
        pointers.shares = shares(graph, &origins)?;
        needs_second_round |=
            pointers.accesses.iter().any(|it| pointers.shares[it.high] == Share::Mixed);
        if needs_second_round {
            pointers.ranks = rank(graph, &origins)?;
            pointers.follow(&made_as);
        }
        Some(pointers)
    }

    /// Traces each address back to the values that it may derive from.
    fn follow(&mut self, made_as: &PerValue<Clues>) {
        let mut found = self.graph.table(Dereferences::default());
        let mut suspected = self.graph.table(Direction::default());
        for access in &self.accesses {
            let memory = access.memory;
            let mut direction = match memory.space {
                // This address is that of the map.
                Space::Tensor => Direction::READ,
                _ => Direction::new(memory.reads, memory.writes),
            };
            if self.shares[access.high] == Share::Mixed {
                direction = direction.blurred();
                suspected[access.high] |= direction;
            }
            let elements = self.elements(access, made_as);
            found[access.high] =
                found[access.high].join(Dereferences { is_proven: true, direction, elements });
        }
        for &value in &self.graph.printed {
            found[value].direction |= Direction::READ.blurred();
        }
        self.graph.backward(&mut suspected, Direction::bitor, |value, direction, pass_on| {
            for &input in terms(self.graph, value) {
                if self.shares[input] != Share::None || self.graph.op(value) == Op::Add {
                    pass_on(input, direction);
                }
            }
        });
        for value in self.graph.values() {
            found[value].direction |= suspected[value];
            if self.clues[value].has(Clues::STORED) {
                found[value].direction |= Direction::ESCAPES;
            }
        }
        self.graph.backward(&mut found, Dereferences::join, |value, mut entry, pass_on| {
            let inputs = carried(self.graph, value);
            match self.graph.op(value) {
                Op::Add | Op::Logic(_) => {
                    let best =
                        inputs.iter().filter(|&&input| self.ranks[input] == self.ranks[value]);
                    entry.is_proven &= best.clone().count() == 1;
                    return best.for_each(|&input| pass_on(input, entry));
                }
                Op::Stack => {
                    entry = Dereferences {
                        direction: entry.direction.blurred(),
                        ..Dereferences::default()
                    }
                }
                // What is stored from there is the new value.
                Op::Clobbered => entry.direction = entry.direction.without_escape(),
                _ => {}
            }
            for &input in inputs {
                pass_on(input, entry);
            }
        });
        self.dereferences = found;
    }

    /// What one access shows of the elements.
    fn elements(&self, access: &MemoryAccess, made_as: &PerValue<Clues>) -> Accesses {
        if access.memory.space == Space::Tensor {
            return Accesses::default();
        }
        let mut clues = lower::clues(access.memory.element);
        for &value in &access.stored {
            clues |= made_as[value];
        }
        for (word, &value) in access.loaded.iter().enumerate() {
            clues |=
                self.clues[value].without(if word % 2 == 0 { Clues::HIGH } else { Clues::NONE });
            if word % 2 == 1 && self.dereferences[value].is_proven {
                clues |= Clues::POINTER;
            }
        }
        let size = u32::from(access.memory.size);
        let clues = clues.strongest();
        // Floats are added and compared as integers too, but they are not multiplied that way.
        let is_integer = clues.has(Clues::SCALED) && !clues.has(Clues::FLOAT);
        match size {
            8.. if clues.has(Clues::POINTER) => Accesses::one(Clues::POINTER, 8),
            _ if clues.has(Clues::FLOAT) => Accesses::through_pointer(clues, size),
            8.. if is_integer && clues.has(Clues::HIGH) => Accesses::one(clues, 8),
            // It may be two narrow integers, or a wide one whose high word shows nothing.
            ..=4 if is_integer => Accesses::one(clues, size),
            _ => Accesses::one(Clues::NONE, size),
        }
    }

    /// What is done through addresses that come from nowhere, and so may be any pointer's.
    pub(super) fn unexplained(&self) -> Direction {
        let lost = self.accesses.iter().filter(|access| self.ranks[access.high] == Rank::None);
        let directions =
            lost.map(|access| Direction::new(access.memory.reads, access.memory.writes));
        directions.fold(Direction::default(), |all, one| all | one.blurred())
    }
}

/// The inputs through which the high word of a pointer can get into a value.
fn carried(graph: &Graph, value: Value) -> &[Value] {
    match graph.op(value) {
        // Masks align an address, and `or` adds a small offset to an aligned one.
        Op::Add | Op::Logic(_) | Op::Clobbered => graph.inputs(value),
        _ => graph.copied(value),
    }
}

/// The inputs that a value is computed from as a number, and not by a choice or a comparison.
fn terms(graph: &Graph, value: Value) -> &[Value] {
    match graph.op(value) {
        Op::Negate | Op::Multiply | Op::ShiftLeft | Op::ShiftRight { .. } => graph.inputs(value),
        Op::Computed(clues) if clues.has(Clues::INTEGER) => graph.inputs(value),
        _ => carried(graph, value),
    }
}

fn shares(graph: &Graph, origins: &PerValue<Rank>) -> Option<PerValue<Share>> {
    graph.forward(Share::None, |shares, value| {
        let own = if origins[value] == Rank::Proven { Share::Carried } else { Share::None };
        match terms(graph, value).iter().map(|&input| shares[input]).fold(own, Share::max) {
            Share::Carried if own == Share::None && carried(graph, value).is_empty() => {
                Share::Mixed
            }
            share => share,
        }
    })
}

fn rank(graph: &Graph, origins: &PerValue<Rank>) -> Option<PerValue<Rank>> {
    graph.forward(Rank::None, |ranks, value| {
        carried(graph, value).iter().map(|&input| ranks[input]).fold(origins[value], Rank::max)
    })
}

/// What the instructions that may have made each value show of it.
fn made_as(graph: &Graph) -> Option<PerValue<Clues>> {
    graph.forward(Clues::NONE, |made_as, value| {
        let of = |inputs: &[Value]| inputs.iter().fold(Clues::NONE, |all, &it| all | made_as[it]);
        match graph.op(value) {
            Op::Computed(clues) => {
                clues.only(Clues::FLOAT | Clues::FLOAT_RESULT | Clues::INTEGER_RESULT)
            }
            // A sum or a shift shows nothing, since the code for a division adds to its result's exponent.
            Op::MinMax => Clues::INTEGER_RESULT,
            Op::Permute(_) => of(graph.inputs(value)).only(Clues::HALF),
            Op::Stack => Clues::NONE,
            _ => of(graph.copied(value)),
        }
    })
}
