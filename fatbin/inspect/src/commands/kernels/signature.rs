//! A kernel's parameters, for people.

use fatbin::Kernel;
use fatbin::types::{Description, Field, Shape, Source};
use fatbin_console::text::printable;

/// Such as `saxpy(int @0, float @4, float* @8)`.
pub fn line(kernel: &Kernel, description: &Description) -> String {
    let params: Vec<String> = description.params.iter().map(declaration).collect();
    let name = description.function().unwrap_or(kernel.name());
    printable(&format!("{name}({})", params.join(", "))).into()
}

/// The line, and below it each parameter that has fields. Their offsets are from their parents.
pub fn with_fields(kernel: &Kernel, description: &Description) -> String {
    let mut text = line(kernel, description);
    for param in description.params.iter().filter(|param| !members(param.shape()).is_empty()) {
        outline(param, 1, &mut text);
    }
    text
}

fn outline(field: &Field, depth: usize, text: &mut String) {
    *text += &format!("\n{}{}", "  ".repeat(depth), printable(&declaration(field)));
    members(field.shape()).iter().for_each(|member| outline(member, depth + 1, text));
}

/// An array shows the members of its first element.
fn members(shape: &Shape) -> &[Field] {
    match shape {
        Shape::Record(fields) => fields,
        Shape::Array(element, _) => members(element.shape()),
        _ => &[],
    }
}

fn declaration(field: &Field) -> String {
    let mut text = fatbin_console::type_name(field);
    match (field.source, field.shape(), fatbin_console::accessed_as(field)) {
        (Some(Source::Guess), Shape::Array(element, _), _) => {
            text += &format!(" /* guess: {element} */")
        }
        (Some(Source::Guess), ..) => text += " /* guess */",
        (.., Some(element)) => text += &format!(" /* {element} */"),
        _ => {}
    }
    if let Some(name) = &field.name {
        text += &format!(" {name}");
    }
    match &field.bits {
        Some(bits) => format!("{text}:{} @{}.{}", bits.len(), field.offset, bits.start),
        None => format!("{text} @{}", field.offset),
    }
}
