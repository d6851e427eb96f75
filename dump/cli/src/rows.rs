//! A launch as a row of JSON, and as text.

use fatbin::types::{Description, Field, Shape, Type, Value};
use fatbin_console::{FieldJson, text};
use fatbin_driver::Code;
use fatbin_recording::read::{Argument, Launch};
use fatbin_recording::{Pointer, values};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

/// JavaScript, and so many readers of JSON, hold larger integers inexactly.
const LARGEST_EXACT: u128 = 1 << 53;

#[derive(Serialize)]
pub struct LaunchRow<'a> {
    process: &'a str,
    index: u64,
    api: &'a str,
    kernel: Option<&'a str>,
    demangled: Option<&'a str>,
    grid: Option<[u32; 3]>,
    block: Option<[u32; 3]>,
    cluster: Option<[u32; 3]>,
    dynamic_shared: Option<u32>,
    stream: String,
    device: Option<i32>,
    context: String,
    thread: u32,
    time: f64,
    module: Option<String>,
    captured: bool,
    result: Option<String>,
    completion: Option<String>,
    args: Option<Vec<ArgumentRow<'a>>>,
    attributes: Vec<AttributeRow>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ArgumentRow<'a> {
    #[serde(flatten)]
    param: FieldJson<'a>,
    bytes: String,
    value: Typed<'a>,
    pointers: Vec<PointerRow>,
}

#[derive(Serialize)]
struct PointerRow {
    offset: usize,
    address: String,
    allocation: u64,
    allocation_size: u64,
    allocation_offset: u64,
}

#[derive(Serialize)]
struct AttributeRow {
    id: u32,
    bytes: String,
}

impl<'a> LaunchRow<'a> {
    pub fn new(
        process: &'a str,
        launch: &'a Launch,
        description: Option<&'a Description>,
        notes: Vec<String>,
    ) -> Self {
        let (head, kernel) = (&launch.head, launch.kernel.as_ref());
        let argument = |(param, argument): (&'a Field, &'a Argument)| ArgumentRow {
            param: param.into(),
            bytes: values::hex(&argument.bytes),
            value: Typed::of(param, &argument.bytes, &argument.pointers, 0),
            pointers: argument.pointers.iter().map(PointerRow::from).collect(),
        };
        let arguments = description.zip(launch.arguments.as_ref());
        Self {
            process,
            index: head.index,
            api: launch.api(),
            kernel: launch.name(),
            demangled: description
                .filter(|_| launch.name().is_some())
                .and_then(|d| d.demangled.as_deref()),
            grid: kernel.map(|_| head.grid),
            block: kernel.map(|_| head.block),
            cluster: launch.cluster(),
            dynamic_shared: kernel.map(|_| head.shared),
            stream: format!("{:#x}", head.stream),
            device: head.device,
            context: format!("{:#x}", head.context),
            thread: head.thread,
            time: head.nanoseconds as f64 / 1e9,
            module: kernel
                .and_then(|kernel| Some(format!("modules/{}", kernel.record.module.as_ref()?))),
            captured: head.is_captured,
            result: head.result.map(|code| Code(code).to_string()),
            completion: head.completion.map(|code| Code(code).to_string()),
            args: arguments.map(|(description, all)| {
                description.params.iter().zip(all).map(argument).collect()
            }),
            attributes: launch
                .attributes
                .iter()
                .map(|(id, bytes)| AttributeRow { id: *id, bytes: values::hex(bytes) })
                .collect(),
            notes,
        }
    }
}

impl From<&Pointer> for PointerRow {
    fn from(pointer: &Pointer) -> Self {
        Self {
            offset: pointer.offset,
            address: format!("{:#x}", pointer.address),
            allocation: pointer.allocation.id,
            allocation_size: pointer.allocation.size,
            allocation_offset: pointer.allocation_offset(),
        }
    }
}

/// Each argument as `name = value`, or as its value where it has no name.
pub fn argument_texts(launch: &Launch, description: &Description) -> Vec<String> {
    let text = |(param, argument): (&Field, &Argument)| {
        let value = values::argument(param, &argument.bytes, &argument.pointers, text::size);
        param.name.as_ref().map_or(value.clone(), |name| format!("{name} = {value}"))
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
struct Typed<'a> {
    ty: Option<&'a Type>,
    value: Option<Value>,
    bytes: &'a [u8],
    pointers: &'a [Pointer],
    at: usize,
}

impl<'a> Typed<'a> {
    fn of(field: &'a Field, bytes: &'a [u8], pointers: &'a [Pointer], at: usize) -> Self {
        Self { ty: field.ty.as_ref(), value: field.read(bytes), bytes, pointers, at }
    }
}

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { bytes, pointers, at, .. } = *self;
        let is_here = |pointer: &&Pointer| {
            pointer.tensor_map.is_none() && pointer.range() == (at..at + bytes.len())
        };
        match (self.ty.map(Type::shape), self.value, pointers.iter().find(is_here)) {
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
