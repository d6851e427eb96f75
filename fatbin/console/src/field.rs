//! A parameter, for people and in JSON.

use fatbin::types::{Field, Shape, Source, Type};
use serde::Serialize;

/// The name of a field's type, or else its size, as in `byte[12]`.
pub fn type_name(field: &Field) -> String {
    let name = field.ty.as_ref().map(|ty| ty.name()).filter(|name| !name.is_empty());
    name.map_or_else(|| format!("byte[{}]", field.size), String::from)
}

/// The element type that PTX shows for a pointer whose own type, such as `void*`, does not say.
pub fn accessed_as(field: &Field) -> Option<&str> {
    let Shape::Pointer(Some(element)) = field.shape() else { return None };
    let name = field.ty.as_ref()?.name();
    let is_vague = name.starts_with("void") || name.starts_with("char");
    (is_vague && !name.starts_with(element.name())).then(|| element.name())
}

/// The JSON form of a parameter, or of a member of one.
#[derive(Default, Serialize)]
pub struct FieldJson<'a> {
    offset: u32,
    size: u32,
    align: Option<u32>,
    name: Option<&'a str>,
    #[serde(rename = "type")]
    ty: Option<&'a str>,
    type_source: Option<&'static str>,
    fields: Option<Vec<FieldJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bit_offset: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bit_size: Option<usize>,
    /// An array's first element.
    #[serde(skip_serializing_if = "Option::is_none")]
    element: Option<Box<FieldJson<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    accessed_as: Option<&'a str>,
}

impl<'a> FieldJson<'a> {
    /// A value of this type at offset 0, with no name.
    fn of_type(ty: Option<&'a Type>, source: Option<Source>) -> Self {
        let (fields, element, count) = match ty.map(Type::shape) {
            Some(Shape::Record(members)) => {
                (Some(members.iter().map(Self::from).collect()), None, None)
            }
            Some(Shape::Array(element, count)) => {
                (None, Some(Self::of_type(Some(element), source).into()), Some(*count))
            }
            _ => (None, None, None),
        };
        Self {
            size: ty.and_then(Type::size).unwrap_or(0),
            align: ty.and_then(Type::align),
            ty: ty.map(Type::name).filter(|name| !name.is_empty()),
            type_source: source.map(Source::name),
            fields,
            element,
            count,
            ..Self::default()
        }
    }
}

impl<'a> From<&'a Field> for FieldJson<'a> {
    fn from(field: &'a Field) -> Self {
        Self {
            offset: field.offset,
            size: field.size,
            align: field.align,
            name: field.name.as_deref(),
            bit_offset: field.bits.as_ref().map(|bits| bits.start),
            bit_size: field.bits.as_ref().map(|bits| bits.len()),
            accessed_as: accessed_as(field),
            ..Self::of_type(field.ty.as_ref(), field.source)
        }
    }
}
