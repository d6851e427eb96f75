//! A parameter, for people and in JSON.

use fatbin::types::{Field, Shape};
use serde::Serialize;

/// The name of a field's type, or else its size, as in `byte[12]`.
pub fn type_name(field: &Field) -> String {
    let name = field.ty.as_ref().map(|ty| ty.name()).filter(|name| !name.is_empty());
    name.map_or_else(|| format!("byte[{}]", field.size), String::from)
}

/// The JSON form of a parameter, or of a member of one.
#[derive(Serialize)]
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
}

impl<'a> From<&'a Field> for FieldJson<'a> {
    fn from(field: &'a Field) -> Self {
        Self {
            offset: field.offset,
            size: field.size,
            align: field.align,
            name: field.name.as_deref(),
            ty: field.ty.as_ref().map(|ty| ty.name()).filter(|name| !name.is_empty()),
            type_source: field.source.map(|source| source.name()),
            fields: match field.shape() {
                Shape::Record(members) => Some(members.iter().map(Self::from).collect()),
                _ => None,
            },
            bit_offset: field.bits.as_ref().map(|bits| bits.start),
            bit_size: field.bits.as_ref().map(|bits| bits.len()),
        }
    }
}
