//! Compares the values of two launches' arguments.
//!
//! A difference is definite only where the launch reads it. Where its code does not show what it
//! reads, it is definite only in a number of known type, since all else may be padding.

use std::ops::Range;

use fatbin::types::{Field, Shape, Value};
use fatbin_recording::Pointer;

use super::translate::{self, translate};
use super::{ArgumentValue, Difference, Evidence};
use crate::compare::Tolerance;
use crate::launch::{ByteUse, KernelLaunch, can_hold_table};
use crate::memory::{AddressUse, Member, MemberKind};

/// How much a difference in one member of an argument means.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum Weight {
    None,
    Possible,
    Definite,
}

/// How sure it is that the program set a member on purpose.
#[derive(Debug, Clone, Copy)]
enum Trust {
    /// It is all of its argument.
    Scalar,
    /// It is declared, or its struct is small.
    Member,
    /// It was recovered from the code, and may be an entry of an array that is used only in part.
    TableEntry,
}

/// The first argument that definitely differs. One that only may is added to the evidence.
pub(super) fn compare(
    first: &KernelLaunch<'_>,
    second: &KernelLaunch<'_>,
    tolerance: Tolerance,
    evidence: &mut Evidence,
) -> Option<Difference> {
    let rules = translate::rules(tolerance);
    for (index, (a, b)) in first.arguments.iter().zip(second.arguments).enumerate() {
        if a.bytes == b.bytes {
            continue;
        }
        let element = first.kernel.parameter(index);
        // A short buffer ends at the same place in both launches.
        let padded = |bytes: &[u8]| [bytes, &vec![0; element.size - bytes.len()]].concat();
        let recorded = [padded(&a.bytes), padded(&b.bytes)];
        let pointers = [first, second].map(|launch| possible_pointers(launch, index));
        let [mut expected, mut actual] = without_addresses(&recorded, &pointers);
        for place in shared_handles(first, second, index) {
            expected[place.clone()].fill(0);
            actual[place].fill(0);
        }

        let parameter = &first.kernel.description.params[index];
        let difference = |member: &Member| {
            let (name, ty) = describe(parameter, member.range.start as u32);
            Difference::Argument(Box::new(ArgumentValue {
                index,
                offset: member.range.start,
                name,
                ty: ty.filter(|_| !matches!(member.kind, MemberKind::Byte)),
                expected: member.read(&recorded[0]),
                actual: member.read(&recorded[1]),
            }))
        };
        let weigh = |member: &Member| {
            // What no launch of the kernel reads is known without following its code again.
            if first.kernel.reads().is_unread(index, member.range.clone()) {
                return Weight::None;
            }
            let trust = if member.range.len() == element.size {
                Trust::Scalar
            } else if is_declared(parameter) || !can_hold_table(parameter) {
                Trust::Member
            } else {
                Trust::TableEntry
            };
            let differing = member.range.clone().filter(|&at| expected[at] != actual[at]);
            let weights = differing.map(|at| {
                let uses = [first, second].map(|launch| launch.exact_reads().byte_use(index, at));
                weight(uses, &member.kind, trust)
            });
            weights.max().unwrap_or(Weight::None)
        };

        for member in &element.members {
            let ceiling = if rules.differ(member, &expected, &actual) {
                Weight::Definite
            } else {
                weight_as_number(member, [&expected, &actual])
            };
            if ceiling == Weight::None {
                continue;
            }
            match weigh(member).min(ceiling) {
                Weight::Definite => return Some(difference(member)),
                Weight::Possible => _ = evidence.argument.get_or_insert_with(|| difference(member)),
                Weight::None => {}
            }
        }

        // Recovered members need not cover all that the kernel reads.
        if !is_declared(parameter) {
            for at in element.gaps().filter(|&at| expected[at] != actual[at]) {
                let byte = Member { range: at..at + 1, kind: MemberKind::Byte };
                if evidence.argument.is_none() && weigh(&byte) != Weight::None {
                    evidence.argument = Some(difference(&byte));
                }
            }
        }
    }
    None
}

/// Weighs one differing byte, given what each launch does with it.
fn weight(uses: [ByteUse; 2], kind: &MemberKind, trust: Trust) -> Weight {
    // If only one launch leaves it unread, an argument that decides so differs too.
    if uses.contains(&ByteUse::Unread) {
        return Weight::None;
    }
    let is_definite = match trust {
        _ if matches!(kind, MemberKind::Byte) => false,
        Trust::Scalar => true,
        Trust::Member => !uses.contains(&ByteUse::Uncertain),
        Trust::TableEntry => uses == [ByteUse::Read; 2],
    };
    if is_definite { Weight::Definite } else { Weight::Possible }
}

/// The highest weight for a pointer whose two values are not device addresses.
///
/// Two host addresses mean nothing, since they differ in each run. But the member may be a union of
/// a pointer and a number. PyTorch's random seed is one, and has 53 random bits unless it is set.
fn weight_as_number(member: &Member, values: [&[u8]; 2]) -> Weight {
    // Linux hands out a higher address only to a program that asks for one.
    const HOST_ADDRESSES: Range<u64> = 1 << 32..1 << 48;
    if member.bytes(values[0]) == member.bytes(values[1]) {
        return Weight::None;
    }
    let is_number =
        |bytes| matches!(member.read(bytes), Value::Pointer(it) if !HOST_ADDRESSES.contains(&it));
    match values.map(is_number) {
        [true, true] => Weight::Definite,
        [false, false] => Weight::None,
        _ => Weight::Possible,
    }
}

/// Whether its members come from a declaration, so that what lies between them is padding.
fn is_declared(parameter: &Field) -> bool {
    match parameter.shape() {
        Shape::Record(members) => members.iter().all(|member| member.name.is_some()),
        _ => true,
    }
}

/// The name and the type of the number at an offset in a field, as far as they are known.
fn describe(field: &Field, offset: u32) -> (Option<String>, Option<String>) {
    let mut name = field.name.clone().unwrap_or_default();
    let mut ty = field.ty.as_ref();
    let mut offset = offset;
    let mut is_named = true;
    loop {
        match ty.map(|ty| ty.shape()) {
            Some(Shape::Record(members)) => {
                let mut holders = members.iter();
                let holder =
                    holders.find(|member| offset.wrapping_sub(member.offset) < member.size);
                let Some(member) = holder else { return (None, None) };
                is_named &= member.name.is_some();
                name += &format!(".{}", member.name.as_deref().unwrap_or_default());
                offset -= member.offset;
                ty = member.ty.as_ref();
            }
            Some(Shape::Array(item, _)) if let Some(size @ 1..) = item.size() => {
                name += &format!("[{}]", offset / size);
                offset %= size;
                ty = Some(item);
            }
            _ => break,
        }
    }
    let name = name.trim_start_matches('.');
    let is_named = is_named && !name.is_empty();
    (is_named.then(|| name.into()), ty.map(|ty| ty.name().into()))
}

/// The bytes of an argument that surely hold a live texture's or surface's handle in both launches.
/// Its value is the driver's choice, as an address is.
fn shared_handles(
    first: &KernelLaunch<'_>,
    second: &KernelLaunch<'_>,
    index: usize,
) -> Vec<Range<usize>> {
    let handles = first.launch.handles.iter().filter(|handle| handle.argument == index);
    let shared = handles.filter(|handle| {
        let mut others = second.launch.handles.iter();
        first.kernel.is_handle(handle)
            && others.any(|other| other.argument == index && other.offset == handle.offset)
    });
    shared.map(|handle| handle.offset..handle.offset + size_of::<u64>()).collect()
}

fn possible_pointers(launch: &KernelLaunch<'_>, index: usize) -> Vec<Pointer> {
    let mut pointers = launch.arguments[index].pointers.clone();
    pointers.retain(|pointer| launch.kernel.address_use(index, pointer) != AddressUse::Never);
    pointers
}

/// The two values of an argument, without the differences that only addresses make.
fn without_addresses(values: &[Vec<u8>; 2], pointers: &[Vec<Pointer>; 2]) -> [Vec<u8>; 2] {
    let mut results = values.clone();
    for (side, other_side) in [(0, 1), (1, 0)] {
        for pointer in &pointers[side] {
            let place = pointer.range();
            if Pointer::filling(&pointers[other_side], place.clone()).is_some() {
                // Another allocator may put the same tensor elsewhere in its pool, so not even
                // the offsets need agree.
                results[side][place].fill(0);
            } else if values[side][place.clone()] != values[other_side][place] {
                translate(&mut results[side], pointer);
            }
        }
    }
    results
}

#[cfg(test)]
mod tests {
    use fatbin_recording::records::{Allocation, MemoryKind};

    use super::*;

    fn pointer_to(address: u64) -> Vec<Pointer> {
        let start = address & !0xFFF;
        let allocation =
            Allocation { id: 0, address: start, size: 4096, context: 1, kind: MemoryKind::Device };
        vec![Pointer {
            offset: 0,
            address,
            allocation,
            block: None,
            is_freed: false,
            tensor_map: None,
        }]
    }

    fn are_equal(words: [u64; 2], pointers: [Vec<Pointer>; 2]) -> bool {
        let values = words.map(|word| word.to_le_bytes().to_vec());
        let [first, second] = without_addresses(&values, &pointers);
        first == second
    }

    #[test]
    fn a_byte_counts_only_if_both_launches_can_read_it() {
        use ByteUse::{Read, Uncertain, Unknown, Unread};

        let number = MemberKind::Number(fatbin::types::Scalar::F32);
        assert_eq!(weight([Read, Read], &number, Trust::TableEntry), Weight::Definite);
        assert_eq!(weight([Unknown, Unknown], &number, Trust::TableEntry), Weight::Possible);
        assert_eq!(weight([Unknown, Unknown], &number, Trust::Member), Weight::Definite);
        assert_eq!(weight([Read, Uncertain], &number, Trust::Member), Weight::Possible);
        assert_eq!(weight([Uncertain, Uncertain], &number, Trust::Scalar), Weight::Definite);
        assert_eq!(weight([Read, Unread], &number, Trust::Scalar), Weight::None);
        assert_eq!(weight([Read, Read], &MemberKind::Byte, Trust::Scalar), Weight::Possible);
    }

    #[test]
    fn seeds_in_a_pointer_are_told_from_host_addresses() {
        let pointer = crate::memory::Element::of_struct("void *seed;", 8).members.remove(0);
        let weigh = |words: [u64; 2]| {
            let [first, second] = words.map(u64::to_le_bytes);
            weight_as_number(&pointer, [&first, &second])
        };
        assert_eq!(weigh([11, 12]), Weight::Definite);
        assert_eq!(weigh([0x6_7530_afc0_a214, 0x1f_0000_0000_0001]), Weight::Definite);
        assert_eq!(weigh([0x6_7530_afc0_a214, 0x7530_afc0_a214]), Weight::Possible);
        assert_eq!(weigh([0x7ffd_0000_1000, 0x7ffe_0000_2000]), Weight::None);
        assert_eq!(weigh([0xffff_c000_1000, 0xffff_d000_2000]), Weight::None);
    }

    #[test]
    fn two_live_pointers_are_equal_wherever_they_point() {
        assert!(are_equal([0x7000, 0x9010], [pointer_to(0x7000), pointer_to(0x9010)]));
    }

    #[test]
    fn a_number_stays_equal_where_only_one_run_has_memory_at_that_address() {
        assert!(are_equal([0x7000, 0x7000], [pointer_to(0x7000), Vec::new()]));
    }

    #[test]
    fn a_live_pointer_differs_from_null() {
        assert!(!are_equal([0x7000, 0], [pointer_to(0x7000), Vec::new()]));
    }
}
