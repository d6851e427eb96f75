//! Turns one instruction into values of the graph.

mod integer;
mod memory;
mod predicate;

use super::builder::Builder;
use super::decode::{Instruction, Number, Operand, Operation, Predicate, Register};
use super::graph::{Op, Sink, SinkKind, Value};
use super::state::State;
use super::storage::{Location, Storage};
use crate::module::cubin::code::Code;
use crate::types::Scalar;
use crate::types::inference::Clues;
pub(super) use memory::StackValues;

pub(super) struct Lowering<'a> {
    builder: &'a mut Builder,
    stack: &'a mut StackValues,
    state: &'a mut State,
    storage: &'a Storage,
    code: &'a Code,
    instruction: &'a Instruction,
    guard: Value,
    /// The path on which the instruction runs, once that has been needed.
    path: Option<Value>,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(
        builder: &'a mut Builder,
        stack: &'a mut StackValues,
        state: &'a mut State,
        storage: &'a Storage,
        code: &'a Code,
        instruction: &'a Instruction,
    ) -> Self {
        let guard = Value::TRUE;
        let mut lowering =
            Self { builder, stack, state, storage, code, instruction, guard, path: None };
        lowering.guard = lowering.condition(instruction.guard);
        lowering
    }

    /// Updates the state. Returns the condition under which the instruction jumps or exits.
    pub(super) fn run(mut self) -> Value {
        match self.instruction.operation {
            Operation::Move => self.copy(),
            Operation::Select { is_exact } => self.select(is_exact),
            Operation::Shuffle => self.shuffle(),
            Operation::Add { has_carry } => self.add(has_carry),
            Operation::ShiftAdd { shift, is_high: false, .. } => self.shift_add(shift),
            Operation::ShiftAdd { shift, is_signed, has_carry, .. } => {
                self.shift_add_high(shift, is_signed, has_carry);
            }
            Operation::MultiplyAdd { product, is_signed, has_carry } => {
                self.multiply_add(product, is_signed, has_carry);
            }
            Operation::Logic { table } => self.logic(table),
            Operation::Permute => self.permute(),
            Operation::Shift { is_right, is_high, is_signed } => {
                self.shift(is_right, is_high, is_signed);
            }
            Operation::MinMax => self.min_max(),
            Operation::Compare(comparison) => self.compare(comparison),
            Operation::PredicateLogic { tables } => self.predicate_logic(tables),
            Operation::PackPredicates { first, mask, byte } => self.pack(first, mask, byte),
            Operation::UnpackPredicates { first, mask, byte } => self.unpack(first, mask, byte),
            Operation::Vote => self.vote(),
            Operation::Math { from, to } => self.math(from, to),
            Operation::Special => self.fill_results(Op::External, &[]),
            Operation::LoadConstant { is_signed } => self.load_constant(is_signed),
            Operation::Memory(memory) => self.access(memory),
            Operation::Texture { is_surface } => {
                let handle = self.source(0);
                self.builder.note(handle, if is_surface { Clues::SURFACE } else { Clues::TEXTURE });
                self.other(false);
            }
            Operation::Other { is_exact } => self.other(is_exact),
            Operation::ExternalCall => {
                self.builder.graph.is_complete &= !self.code.calls_unknown_functions;
                self.external_call();
            }
            Operation::Unknown => {
                self.builder.graph.is_complete = false;
                self.other(false);
            }
            Operation::Branch { .. }
            | Operation::IndirectBranch
            | Operation::Call { .. }
            | Operation::Return
            | Operation::Exit => return self.jump(),
        }
        Value::FALSE
    }

    fn jump(&mut self) -> Value {
        self.sink_sources(0);
        let first = self.predicate(0);
        let second = self.predicate(1);
        let both = self.builder.and(first, second);
        self.builder.and(self.guard, both)
    }

    fn copy(&mut self) {
        let mut words = [0, 1].map(|word| self.word(0, word));
        // `R2UR` under the predicate of some thread writes for the whole warp.
        let is_of_thread = |guard: Register| guard.0 < Register::FIRST_UNIFORM_PREDICATE;
        if let Some(result) = self.results().next().filter(|&result| result.is_uniform())
            && self.instruction.guard.register.is_some_and(is_of_thread)
        {
            // `ELECT` computes nothing, and always picks a thread. Any other guard may pick none.
            if !self.builder.graph.inputs(self.guard).is_empty() {
                let old = self.read(self.storage.register(result));
                self.guard = Value::TRUE;
                self.sink(old, SinkKind::Operand);
                words[0] = self.builder.graph.add(Op::Copy, &words[..1]);
            }
            self.guard = Value::TRUE;
        }
        self.set_results(&words);
        self.compute_predicates(&words);
    }

    fn select(&mut self, is_exact: bool) {
        let condition = self.predicate(0);
        let otherwise = self.builder.not(condition);
        let mut words = [Value::UNDEFINED; 2];
        for word in 0..self.instruction.results[0].words() {
            let yes = self.word(0, word);
            let no = self.word(1, word);
            let mut yes = self.state.resolve(yes, condition, self.builder);
            let mut no = self.state.resolve(no, otherwise, self.builder);
            // A value and its negative are two choices.
            if !is_exact {
                yes = self.builder.graph.add(Op::Copy, &[yes]);
                no = self.builder.graph.add(Op::Copy, &[no]);
            }
            words[usize::from(word)] = self.builder.select(condition, yes, no);
        }
        self.set_results(&words);
    }

    fn shuffle(&mut self) {
        let value = self.source(0);
        self.sink_sources(1);
        let copy = self.builder.graph.add(Op::Copy, &[value]);
        self.set_results(&[copy]);
        self.compute_predicates(&[]);
    }

    fn math(&mut self, from: Number, to: Number) {
        let mut inputs = [Value::ZERO; 17];
        let mut count = 0;
        for (index, source) in self.instruction.sources.iter().enumerate() {
            for word in 0..source.operand.words().min(2) {
                inputs[count] = self.word(index, word);
                if index < 3 {
                    let high = if word == 1 { Clues::HIGH } else { Clues::NONE };
                    let scaled = if from == Number::Bits { Clues::NONE } else { Clues::SCALED };
                    self.builder.note(inputs[count], clues(from) | scaled | high);
                }
                count += 1;
            }
        }
        for index in 0..self.instruction.predicates.len() {
            if self.instruction.predicates[index].register.is_some() {
                inputs[count] = self.predicate(index);
                count += 1;
            }
        }
        let inputs = &inputs[..count];
        self.fill_results(Op::Computed(clues(to).as_result()), inputs);
        self.compute_predicates(inputs);
    }

    /// `printf` and `assert` read the text that their first argument points to. `printf` takes
    /// further pointers from the stack.
    fn external_call(&mut self) {
        let text = self.read(self.storage.register(Register::ARGUMENTS.plus(1)));
        self.builder.graph.printed.push(text);
        if self.code.calls_printf {
            self.builder.graph.printed.push(self.stack.any);
        }
        self.other(false);
    }

    fn other(&mut self, is_exact: bool) {
        self.sink_sources(0);
        for index in 0..self.instruction.predicates.len() {
            let condition = self.predicate(index);
            self.sink(condition, SinkKind::Operand);
        }
        for register in self.results() {
            let old = self.read(self.storage.register(register));
            let value = match self.builder.graph.op(old) {
                _ if is_exact => self.builder.computed(Clues::NONE, &[]),
                Op::Clobbered => continue,
                _ => self.builder.graph.add(Op::Clobbered, &[old]),
            };
            self.write(self.storage.register(register), value);
        }
        self.compute_predicates(&[]);
    }

    /// The first word of a source.
    fn source(&mut self, index: usize) -> Value {
        self.word(index, 0)
    }

    fn word(&mut self, index: usize, word: u8) -> Value {
        let source = self.instruction.sources[index];
        let value = match source.operand {
            Operand::Immediate { low, .. } if word == 0 => self.builder.constant(low),
            Operand::Immediate { high: Some(high), .. } => self.builder.constant(high),
            Operand::Immediate { .. } => self.builder.computed(Clues::NONE, &[]),
            operand if word >= operand.words() => Value::ZERO,
            Operand::Registers { first, .. } => self.read(self.storage.register(first.plus(word))),
            Operand::Constant { bank, offset, .. } => {
                self.constant(bank, i32::from(offset) + 4 * i32::from(word), 4, false)
            }
            Operand::Zero => Value::ZERO,
        };
        self.builder.narrow(value, source.bytes)
    }

    fn predicate(&mut self, index: usize) -> Value {
        self.condition(self.instruction.predicates[index])
    }

    fn condition(&mut self, predicate: Predicate) -> Value {
        let mut value = match predicate.register {
            Some(register) => self.read(self.storage.register(register)),
            None => Value::TRUE,
        };
        if value == Value::UNDEFINED {
            value = self.builder.computed(Clues::NONE, &[]);
        }
        if predicate.is_negated { self.builder.not(value) } else { value }
    }

    fn read(&self, location: Option<Location>) -> Value {
        let value = location.map_or(Value::UNDEFINED, |location| self.state.values[location]);
        self.state.resolve(value, self.guard, self.builder)
    }

    fn write(&mut self, location: Option<Location>, mut value: Value) {
        let Some(location) = location else { return };
        if self.guard != Value::TRUE {
            let otherwise = self.builder.not(self.guard);
            let old = self.state.resolve(self.state.values[location], otherwise, self.builder);
            value = self.builder.select(self.guard, value, old);
        }
        self.state.values[location] = value;
    }

    fn results(&self) -> impl Iterator<Item = Register> + use<> {
        self.instruction.results.into_iter().flat_map(Operand::registers)
    }

    fn set_results(&mut self, values: &[Value]) {
        for (register, &value) in self.results().zip(values) {
            self.write(self.storage.register(register), value);
        }
    }

    /// Gives each word of the result a new value of its own.
    fn fill_results(&mut self, op: Op, inputs: &[Value]) {
        for register in self.results() {
            let value = self.builder.graph.add(op, inputs);
            self.write(self.storage.register(register), value);
        }
    }

    fn set_predicate(&mut self, register: Option<Register>, condition: Value) {
        let Some(location) = register.and_then(|it| self.storage.register(it)) else { return };
        self.state.values[location] = match self.state.values[location] {
            _ if self.guard == Value::TRUE => condition,
            Value::UNDEFINED => {
                let unknown = self.builder.computed(Clues::NONE, &[]);
                self.builder.select_condition(self.guard, condition, unknown)
            }
            old => self.builder.select_condition(self.guard, condition, old),
        };
    }

    /// Makes the predicate results some functions of these values.
    fn compute_predicates(&mut self, inputs: &[Value]) {
        for register in self.instruction.predicate_results.into_iter().flatten() {
            let condition = self.builder.computed(Clues::NONE, inputs);
            self.set_predicate(Some(register), condition);
        }
    }

    fn path(&mut self) -> Value {
        let inputs = [self.state.path, self.guard];
        *self.path.get_or_insert_with(|| match self.guard {
            Value::TRUE => self.state.path,
            _ => self.builder.graph.add(Op::Path, &inputs),
        })
    }

    fn sink(&mut self, value: Value, kind: SinkKind) {
        let path = self.path();
        if value > Value::ONE {
            self.builder.graph.sinks.push(Sink { path, value, kind });
        }
    }

    /// Notes that the sources from this one on have an effect.
    fn sink_sources(&mut self, first: usize) {
        for (index, source) in self.instruction.sources.iter().enumerate().skip(first) {
            for word in 0..source.operand.words() {
                let value = self.word(index, word);
                self.sink(value, SinkKind::Operand);
            }
        }
    }
}

pub(super) fn clues(number: Number) -> Clues {
    match number {
        Number::Bits => Clues::NONE,
        Number::Integer => Clues::INTEGER,
        Number::Signed => Clues::INTEGER | Clues::SIGNED,
        Number::Unsigned => Clues::INTEGER | Clues::UNSIGNED,
        Number::F16 => Clues::of_float(Scalar::F16),
        Number::BF16 => Clues::of_float(Scalar::BF16),
        Number::F32 => Clues::of_float(Scalar::F32),
        Number::F64 => Clues::of_float(Scalar::F64),
    }
}
