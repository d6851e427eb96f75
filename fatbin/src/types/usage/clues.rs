//! What an instruction shows about the values that it works on.

use crate::ptx::{Expr, Instruction};
use crate::types::Scalar;
use crate::types::inference::Clues;

/// A type modifier of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Word {
    /// For a packed type such as `f16x2`, one half of it.
    pub(super) lane: Scalar,
    pub(super) size: u32,
}

impl Word {
    pub(super) fn parse(modifier: &str) -> Option<Self> {
        let (name, lanes) = modifier.strip_suffix("x2").map_or((modifier, 1), |name| (name, 2));
        let lane = if name == "tf32" { Scalar::F32 } else { Scalar::from_ptx(name)? };
        Some(Self { lane, size: lane.size() * lanes })
    }

    /// What moving a value as this type shows. Compilers move anything as an unsigned integer.
    pub(super) fn moved(self) -> Clues {
        Clues::of_float(self.lane)
    }

    /// What arithmetic shows that is the same for both signs.
    pub(super) fn counted(self) -> Clues {
        if self.lane.is_float() || self.lane.is_bits() { self.moved() } else { Clues::INTEGER }
    }

    /// What arithmetic shows that depends on the sign.
    pub(super) fn ordered(self) -> Clues {
        match self.counted() {
            Clues::INTEGER if self.lane.is_signed() => Clues::INTEGER | Clues::SIGNED,
            Clues::INTEGER => Clues::INTEGER | Clues::UNSIGNED,
            other => other,
        }
    }
}

/// [`of_operand`] gives the same for this position and all that follow.
pub(super) const LAST_DISTINCT_OPERAND: usize = 4;

/// What arithmetic shows of its operand at `position`, where the result is 0. `words` are the
/// instruction's type modifiers.
pub(super) fn of_operand(instruction: &Instruction<'_>, words: &[Word], position: usize) -> Clues {
    let has = |wanted: &[&str]| instruction.modifiers().any(|word| wanted.contains(&word));
    let clues = match (instruction.opcode(), words) {
        ("cvt", &[to, from]) => conversion(to, from, position),
        ("mma", [_, _, _, _]) => words.get(position).map_or(Clues::NONE, |word| word.moved()),
        ("set", &[_, from]) if position > 0 => from.moved(),
        (_, &[word]) if word.lane.is_float() => word.moved(),
        ("mul" | "mad", &[word]) if matches!(position, 1 | 2) && has(&["wide", "hi"]) => {
            word.ordered()
        }
        ("div" | "rem" | "min" | "max" | "abs", &[word]) => word.ordered(),
        ("setp", &[word]) if word.size < 8 && has(&["eq", "ne"]) => word.counted(),
        // Pointers are compared too, for equality or without a sign.
        ("setp", &[word]) if word.size < 8 || word.lane.is_signed() && !has(&["eq", "ne"]) => {
            word.ordered()
        }
        ("shr", &[word]) if word.lane.is_signed() && position < 2 => word.ordered(),
        // A shift by whole bytes may only be packing values of any type.
        ("shl", _) if !matches!(instruction.operands.get(2), Some(Expr::Integer(8..))) => {
            Clues::INTEGER
        }
        ("add" | "sub", &[word]) if word.size < 8 => word.counted(),
        ("mul" | "mad" | "neg" | "mul24" | "mad24", &[word]) => word.counted(),
        _ => Clues::NONE,
    };
    let is_index = matches!(instruction.opcode(), "cvt" | "shl" | "shr" | "bfe" | "bfi");
    match position {
        0 if is_index => clues | Clues::INDEX,
        0 => clues.as_result(),
        _ => clues,
    }
}

fn conversion(to: Word, from: Word, position: usize) -> Clues {
    match position {
        0 if to.lane.is_float() || from.lane.is_float() => to.ordered(),
        0 if from.lane.is_signed() && to.size > from.size => to.counted(),
        0 => Clues::NONE,
        _ if to.lane.is_float() || from.lane.is_float() => from.ordered(),
        // Cutting a value down, or padding a small one with zeros, is done to any bits.
        _ if to.size > from.size && (from.lane.is_signed() || from.size == 4) => from.ordered(),
        _ => Clues::NONE,
    }
}
