//! Which value each register holds.
//!
//! Within a run of instructions that has no label or branch, a register holds its latest value.
//! Elsewhere it may hold whatever any run leaves in it, so those values are merged.

use std::collections::HashMap;

use super::graph::{Graph, Value};

/// An address that is known without running the kernel.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) home: Home,
    pub(super) offset: i64,
    /// Whether an index is added at run time.
    pub(super) is_indexed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Home {
    Param(usize),
    /// A variable in local memory, by a number of its own.
    Local(usize),
    /// Any other variable.
    Other,
}

#[derive(Default)]
pub(super) struct Registers<'a> {
    by_name: HashMap<&'a str, usize>,
    all: Vec<Register>,
    /// Those that the current run has written.
    written: Vec<usize>,
    /// What the declarations of the open blocks have hidden.
    hidden: Vec<(&'a str, Option<usize>)>,
}

struct Register {
    between_runs: Value,
    in_this_run: Option<Value>,
    writes: usize,
    place: Option<Place>,
}

impl<'a> Registers<'a> {
    /// Starts a name anew, until its block ends. A variable has a `place`.
    pub(super) fn declare(&mut self, name: &'a str, place: Option<Place>, graph: &mut Graph) {
        self.hidden.push((name, self.by_name.remove(name)));
        let index = self.find(name, graph);
        self.all[index].place = place;
    }

    /// Returns what [`end_block`](Self::end_block) needs.
    pub(super) fn begin_block(&self) -> usize {
        self.hidden.len()
    }

    pub(super) fn end_block(&mut self, mark: usize) {
        for (name, outer) in self.hidden.drain(mark..).rev() {
            match outer {
                Some(index) => self.by_name.insert(name, index),
                None => self.by_name.remove(name),
            };
        }
    }

    pub(super) fn end_run(&mut self, graph: &mut Graph) {
        for index in self.written.drain(..) {
            let register = &mut self.all[index];
            if let Some(value) = register.in_this_run.take() {
                graph.merge(register.between_runs, value);
            }
            register.place = register.place.filter(|_| register.writes == 1);
        }
    }

    pub(super) fn read(&mut self, name: &'a str, graph: &mut Graph) -> (Value, Option<Place>) {
        let index = self.find(name, graph);
        let register = &self.all[index];
        (register.in_this_run.unwrap_or(register.between_runs), register.place)
    }

    pub(super) fn write(
        &mut self,
        name: &'a str,
        place: Option<Place>,
        is_guarded: bool,
        graph: &mut Graph,
    ) -> Value {
        let index = self.find(name, graph);
        let register = &mut self.all[index];
        // A write that may not happen leaves the old value or the new.
        let old = register.in_this_run.unwrap_or(register.between_runs);
        let value = if is_guarded { old } else { graph.value() };
        if register.in_this_run.replace(value).is_none() {
            self.written.push(index);
        }
        register.writes += 1;
        register.place = place.filter(|_| !is_guarded || register.writes == 1);
        value
    }

    fn find(&mut self, name: &'a str, graph: &mut Graph) -> usize {
        *self.by_name.entry(name).or_insert_with(|| {
            let between_runs = graph.value();
            self.all.push(Register { between_runs, in_this_run: None, writes: 0, place: None });
            self.all.len() - 1
        })
    }
}
