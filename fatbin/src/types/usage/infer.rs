//! Makes types of what was noted about a kernel's values.

use super::directions;
use super::graph::{Graph, Load, Sum, Value};
use crate::Param;
use crate::types::inference::{self, Accesses, Clues, Direction, Found, ParamUse};
use crate::types::{Shape, Source, Type};

/// What the body does with each parameter.
pub(super) fn params(mut graph: Graph, params: &[Param]) -> Vec<ParamUse> {
    let mut loads = std::mem::take(&mut graph.loads);
    // Each load of the same bytes tells of the same field.
    let key = |load: &Load| (load.param, load.stride, load.offset, load.size);
    loads.sort_by_key(key);
    for pair in loads.windows(2).filter(|pair| key(&pair[0]) == key(&pair[1])) {
        graph.merge(pair[0].value, pair[1].value);
    }
    for load in loads.iter().filter(|load| params[load.param].is_pointer) {
        graph.note(load.value, Clues::POINTER);
    }
    let sums = graph.sums.clone();
    let mut types = Types::new(graph);
    let directions = directions::find(&mut types.graph, &sums);

    let mut found = vec![Vec::new(); params.len()];
    let mut is_unread: Vec<_> = params.iter().map(|it| vec![true; it.size as usize]).collect();
    for same in loads.chunk_by(|a, b| key(a) == key(b)) {
        let Load { param, offset, size, stride, value } = same[0];
        for byte in is_unread[param].iter_mut().skip(offset as usize).take(size as usize) {
            *byte = false;
        }
        let direction =
            same.iter().fold(Direction::default(), |all, it| all | directions[it.value]);
        let access = direction.access().filter(|_| size == 8);
        let handle = types.graph.clues(value).handle();
        let load =
            types.of(value, size).and_then(|ty| Found::new(offset.try_into().ok()?, stride, ty));
        found[param].extend(load.map(|load| Found { access, handle, ..load }));
    }

    let mut uses = Vec::new();
    for (index, found) in found.into_iter().enumerate() {
        let mut param = inference::arrange(found, params[index].size, Source::Ptx);
        // Anything may be read through an address that could not be followed.
        if directions[types.graph.params[index]] == Direction::default() {
            param.unread = Some(inference::runs(is_unread[index].iter().copied()));
        }
        uses.push(param);
    }
    uses
}

struct Types {
    graph: Graph,
    /// By value: the accesses through it, and through the pointers that those load.
    elements: Vec<Accesses>,
    inner_elements: Vec<Accesses>,
}

impl Types {
    fn new(mut graph: Graph) -> Self {
        note_packed_floats(&mut graph);
        let bases = find_pointers(&mut graph);
        let mut accesses = std::mem::take(&mut graph.accesses);
        let mut elements = vec![Accesses::default(); graph.len()];
        let mut inner_elements = elements.clone();
        for access in &mut accesses {
            access.address = graph.root(access.address);
            access.value = graph.root(access.value);
            let one = Accesses::through_pointer(graph.clues(access.value), access.size);
            elements[access.address] = elements[access.address].join(one);
        }
        spread(&mut elements, &bases);
        for access in &accesses {
            inner_elements[access.address] =
                inner_elements[access.address].join(elements[access.value]);
        }
        spread(&mut inner_elements, &bases);
        Self { graph, elements, inner_elements }
    }

    /// The type of `size` bytes that are loaded into this value.
    fn of(&mut self, value: Value, size: u32) -> Option<Type> {
        let root = self.graph.root(value);
        let clues = self.graph.clues(value);
        let ty = Accesses::one(clues, size).scalar_or_vector(size)?;
        if !matches!(ty.shape(), Shape::Pointer(_)) {
            return Some(ty);
        }
        Some(Type::pointer_to(self.elements[root].agreed(self.inner_elements[root])))
    }
}

/// A value whose pieces are all floats of one type is a vector of them.
fn note_packed_floats(graph: &mut Graph) {
    for (whole, pieces) in std::mem::take(&mut graph.packs) {
        let mut floats = pieces.iter().map(|&piece| graph.clues(piece).only(Clues::FLOAT));
        if let Some(first) = floats.next()
            && floats.all(|other| other == first)
            && !graph.clues(whole).has(Clues::FLOAT)
        {
            graph.note(whole, first);
        }
    }
}

/// Marks the values that addresses are computed from. Returns, for each value, those that it is an
/// offset from.
fn find_pointers(graph: &mut Graph) -> Vec<Vec<Value>> {
    let mut sums = std::mem::take(&mut graph.sums);
    let mut sums_with = vec![Vec::new(); graph.len()];
    for (index, sum) in sums.iter_mut().enumerate() {
        for value in [&mut sum.result, &mut sum.first].into_iter().chain(&mut sum.second) {
            *value = graph.root(*value);
            sums_with[*value].push(index);
        }
    }
    let mut bases = vec![Vec::new(); graph.len()];
    let mut waiting: Vec<usize> = (0..sums.len()).rev().collect();
    while let Some(index) = waiting.pop() {
        for (value, clues) in consequences(graph, &sums[index]).into_iter().flatten() {
            // A value can gain each clue once, which bounds the loop.
            if graph.note(value, clues) {
                waiting.extend(&sums_with[value]);
            }
        }
    }
    for sum in &sums {
        let terms = [Some(sum.first), sum.second].into_iter().flatten();
        bases[sum.result].extend(terms.filter(|&term| graph.clues(term).has(Clues::POINTER)));
    }
    bases
}

/// What follows for the values of a sum from what is known of them.
fn consequences(graph: &mut Graph, sum: &Sum) -> [Option<(Value, Clues)>; 2] {
    #[derive(PartialEq)]
    enum Role {
        Address(Clues),
        Number,
        Unknown,
    }
    let mut role = |value: Option<Value>| match value.map(|value| graph.clues(value)) {
        Some(clues) if clues.has(Clues::POINTER) => Role::Address(Clues::POINTER),
        Some(clues) if clues.has(Clues::VARIABLE) => Role::Address(Clues::VARIABLE),
        Some(clues) if !clues.has(Clues::INDEX | Clues::INTEGER) => Role::Unknown,
        _ => Role::Number,
    };
    let result = Some(sum.result);
    let first = Some(sum.first);
    let note = |value: Option<Value>, clues| value.map(|value| (value, clues));
    let is_pointer = role(result) == Role::Address(Clues::POINTER);
    match (role(first), role(sum.second)) {
        (Role::Address(_), Role::Address(_)) => [None, None],
        // It may be the distance between two pointers.
        (Role::Address(_), _) if sum.subtracted.is_some() => [None, None],
        (Role::Address(kind), _) => [note(result, kind), note(sum.second, Clues::INTEGER)],
        (_, Role::Address(kind)) => [note(result, kind), note(first, Clues::INTEGER)],
        (Role::Number, Role::Number) => [note(result, Clues::INDEX), None],
        (Role::Unknown, Role::Number) if is_pointer => [note(first, Clues::POINTER), None],
        (Role::Number, Role::Unknown) if is_pointer => [note(sum.second, Clues::POINTER), None],
        _ => [None, None],
    }
}

/// Counts each access through a value as one through those that it is an offset from.
fn spread(accesses: &mut [Accesses], bases: &[Vec<Value>]) {
    let mut waiting: Vec<Value> = (0..accesses.len()).collect();
    while let Some(value) = waiting.pop() {
        for &base in &bases[value] {
            let joined = accesses[base].join(accesses[value]);
            if std::mem::replace(&mut accesses[base], joined) != joined {
                waiting.push(base);
            }
        }
    }
}
