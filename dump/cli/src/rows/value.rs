//! The value of an argument, in JSON and as text.

use fatbin::types::{Description, Field, Shape, Type, Value};
use fatbin_console::text;
use fatbin_recording::read::{Argument, Launch};
use fatbin_recording::{Pointer, values};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// JavaScript, and so many readers of JSON, hold larger integers inexactly.
const LARGEST_EXACT: u128 = 1 << 53;

/// Each argument as `name = value`, or as its value where it has no name.
pub fn argument_texts(launch: &Launch, description: &Description) -> Vec<String> {
    let text = |(param, argument): (&Field, &Argument)| {
        let value = values::argument(param, &argument.bytes, &argument.pointers, text::size);
        if let Some(name) = &param.name { format!("{name} = {value}") } else { value }
    };
    description.params.iter().zip(launch.arguments.iter().flatten()).map(text).collect()
}

/// A number that reads back exactly from JSON: as a number if it can, and else as a string.
#[derive(Clone, Copy)]
pub struct Exact(pub Value);

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Bool(value) => serializer.serialize_bool(value),
            Value::Signed(value) if value.unsigned_abs() <= LARGEST_EXACT => {
                serializer.serialize_i64(value as i64)
            }
            Value::Unsigned(value) | Value::Bits(value) if value <= LARGEST_EXACT => {
                serializer.serialize_u64(value as u64)
            }
            Value::Bits(value) => serializer.collect_str(&value),
            Value::F32(value) if value.is_finite() => serializer.serialize_f32(value),
            Value::F64(value) if value.is_finite() => serializer.serialize_f64(value),
            other => serializer.collect_str(&other),
        }
    }
}

/// Some bytes of an argument, with their type.
pub struct Typed<'a> {
    ty: Option<&'a Type>,
    value: Option<Value>,
    bytes: &'a [u8],
    pointers: &'a [Pointer],
    at: usize,
}

impl<'a> Typed<'a> {
    pub fn argument(param: &'a Field, argument: &'a Argument) -> Self {
        Self::of(param, &argument.bytes, &argument.pointers, 0)
    }

    /// Its value, if its type is a pointer. Most arguments are, and they have a faster way out.
    pub fn address(&self) -> Option<u64> {
        if let Some(Value::Pointer(address)) = self.value { Some(address) } else { None }
    }

    fn of(field: &'a Field, bytes: &'a [u8], pointers: &'a [Pointer], at: usize) -> Self {
        Self { ty: field.ty.as_ref(), value: field.read(bytes), bytes, pointers, at }
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { bytes, pointers, at, .. } = *self;
        let pointer = Pointer::filling(pointers, at..at + bytes.len());
        let pointer = pointer.filter(|pointer| pointer.tensor_map.is_none());
        match (self.ty.map(Type::shape), self.value, pointer) {
            (Some(Shape::Record(members)), ..) => {
                let mut map = serializer.serialize_map(Some(members.len()))?;
                for member in members {
                    let value = Typed::of(
                        member,
                        values::member_bytes(member, bytes),
                        pointers,
                        at + member.offset as usize,
                    );
                    map.serialize_entry(&values::label(member), &value)?;
                }
                map.end()
            }
            (Some(Shape::Array(element, _)), ..) => {
                let step = element.size().unwrap_or(0).max(1) as usize;
                let typed = |(bytes, at)| Typed {
                    ty: Some(element),
                    value: element.shape().read(bytes),
                    bytes,
                    pointers,
                    at,
                };
                serializer
                    .collect_seq(bytes.chunks_exact(step).zip((at..).step_by(step)).map(typed))
            }
            // Untyped bytes, or PTX's `.u64`, that name live memory are a pointer.
            (_, None | Some(Value::Unsigned(_) | Value::Bits(_)), Some(pointer)) => {
                Exact(Value::Pointer(pointer.address)).serialize(serializer)
            }
            (_, value, _) => value.map(Exact).serialize(serializer),
        }
    }
}

#[test]
fn every_number_survives_json() {
    let values = [
        Value::F32(0.1),
        Value::F32(f32::NAN),
        Value::F64(f64::NEG_INFINITY),
        Value::Signed(-(1 << 53)),
        Value::Unsigned((1 << 53) + 1),
        Value::Signed(i128::MIN),
    ];
    assert_eq!(
        serde_json::to_string(&values.map(Exact)).unwrap(),
        r#"[0.1,"NaN","-inf",-9007199254740992,"9007199254740993","-170141183460469231731687303715884105728"]"#
    );
}
