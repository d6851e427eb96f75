//! Element types as NumPy names them, and the `.npy` format.

use fatbin::types::{Scalar, Shape, Type, Value};

/// Each type's name, and its code in a `.npy` header. NumPy lacks the last four, which widen.
const DTYPES: [(Scalar, &str, &str); 16] = [
    (Scalar::Bool, "bool", "|b1"),
    (Scalar::I8, "int8", "|i1"),
    (Scalar::I16, "int16", "<i2"),
    (Scalar::I32, "int32", "<i4"),
    (Scalar::I64, "int64", "<i8"),
    (Scalar::U8, "uint8", "|u1"),
    (Scalar::U16, "uint16", "<u2"),
    (Scalar::U32, "uint32", "<u4"),
    (Scalar::U64, "uint64", "<u8"),
    (Scalar::F16, "float16", "<f2"),
    (Scalar::F32, "float32", "<f4"),
    (Scalar::F64, "float64", "<f8"),
    (Scalar::BF16, "bfloat16", WIDENED),
    (Scalar::F8E4M3, "float8_e4m3", WIDENED),
    (Scalar::F8E5M2, "float8_e5m2", WIDENED),
    (Scalar::F8E8M0, "float8_e8m0", WIDENED),
];
const WIDENED: &str = "<f4";

/// The value of `--dtype`: NumPy's name, C's, or one such as `f32` or `bf16`.
pub fn parse_dtype(text: &str) -> Result<Scalar, String> {
    let is_named = |&&(scalar, name, _): &&(Scalar, &str, &str)| {
        let short = name.replace("float", "f").replace("uint", "u").replace("int", "i");
        [name, &short, scalar.name(), scalar.name().trim_start_matches('_')].contains(&text)
    };
    let names = || DTYPES.map(|dtype| dtype.1).join(", ");
    DTYPES
        .iter()
        .find(is_named)
        .map(|dtype| dtype.0)
        .ok_or_else(|| format!("expected one of {}", names()))
}

/// How elements of some type are written: as rows of one scalar, or as records.
pub struct Layout {
    /// The size of an element in the recording.
    pub stride: usize,
    descr: String,
    /// How many scalars make an element.
    lanes: usize,
    widened: Option<Scalar>,
}

impl Layout {
    pub fn of(ty: &Type) -> Option<Self> {
        let stride = ty.size().filter(|&size| size > 0)? as usize;
        let Some(scalar) = uniform(ty) else {
            return Some(Self { stride, descr: descr(ty)?, lanes: 1, widened: None });
        };
        let (lanes, code) = (stride / scalar.size() as usize, code(scalar)?);
        let widened = Some(scalar).filter(|&scalar| code == WIDENED && scalar != Scalar::F32);
        // A complex number is the one pair that NumPy has a type for.
        if lanes == 2
            && matches!(scalar, Scalar::F32 | Scalar::F64)
            && ty.name().to_lowercase().contains("complex")
        {
            return Some(Self { stride, descr: format!("'<c{stride}'"), lanes: 1, widened });
        }
        Some(Self { stride, descr: format!("'{code}'"), lanes, widened })
    }

    pub fn header(&self, count: u64) -> Vec<u8> {
        let shape = if self.lanes == 1 {
            format!("({count},)")
        } else {
            format!("({count}, {})", self.lanes)
        };
        let mut text =
            format!("{{'descr': {}, 'fortran_order': False, 'shape': {shape}, }}", self.descr)
                .into_bytes();
        // Version 2 has room for any header. With its 12-byte start, it is padded to 64 bytes.
        text.resize((12 + text.len() + 1).next_multiple_of(64) - 12 - 1, b' ');
        [b"\x93NUMPY\x02\x00", &(text.len() as u32 + 1).to_le_bytes()[..], &text, b"\n"].concat()
    }

    pub fn convert(&self, bytes: Vec<u8>) -> Vec<u8> {
        let Some(scalar) = self.widened else { return bytes };
        let widen =
            |bytes| if let Some(Value::F32(value)) = scalar.read(bytes) { value } else { f32::NAN };
        bytes
            .chunks_exact(scalar.size() as usize)
            .flat_map(|bytes| widen(bytes).to_le_bytes())
            .collect()
    }
}

fn code(scalar: Scalar) -> Option<&'static str> {
    let scalar = match scalar {
        Scalar::Char | Scalar::B8 => Scalar::U8,
        Scalar::B16 => Scalar::U16,
        Scalar::B32 => Scalar::U32,
        Scalar::B64 => Scalar::U64,
        other => other,
    };
    DTYPES.iter().find(|dtype| dtype.0 == scalar).map(|dtype| dtype.2)
}

/// The one scalar that fills a type, with no padding.
fn uniform(ty: &Type) -> Option<Scalar> {
    match ty.shape() {
        Shape::Scalar(scalar) | Shape::Enum(scalar, _) => Some(*scalar),
        Shape::Pointer(_) => Some(Scalar::U64),
        Shape::Array(element, _) => uniform(element),
        Shape::Record(members) => {
            let first = uniform(members.first()?.ty.as_ref()?)?;
            let end = members.iter().try_fold(0, |end, member| {
                let is_next = member.offset == end
                    && member.bits.is_none()
                    && uniform(member.ty.as_ref()?)? == first;
                end.checked_add(member.size).filter(|_| is_next)
            });
            (end == ty.size()).then_some(first)
        }
        _ => None,
    }
}

/// A type as a Python literal. What NumPy cannot hold as it lies is left as raw bytes.
fn descr(ty: &Type) -> Option<String> {
    let raw = |size: u32| format!("'|V{size}'");
    let size = ty.size()?;
    Some(match (ty.shape(), uniform(ty)) {
        (Shape::Record(members), _) => {
            let (mut parts, mut end) = (Vec::new(), 0);
            for member in members.iter().filter(|member| member.bits.is_none()) {
                let Some(inner) =
                    member.ty.as_ref().and_then(descr).filter(|_| member.offset >= end)
                else {
                    continue;
                };
                let is_plain =
                    |name: &&String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let name = member
                    .name
                    .as_ref()
                    .filter(is_plain)
                    .cloned()
                    .unwrap_or(format!("at_{}", member.offset));
                parts.extend(
                    (member.offset > end).then(|| format!("('', {})", raw(member.offset - end))),
                );
                parts.push(format!("('{name}', {inner})"));
                end = member.offset.checked_add(member.size)?;
            }
            parts.extend((size > end).then(|| format!("('', {})", raw(size - end))));
            format!("[{}]", parts.join(", "))
        }
        (Shape::Array(element, count), _) => format!("({}, ({count},))", descr(element)?),
        (_, Some(scalar)) => code(scalar)
            .filter(|code| code[2..] == size.to_string())
            .map_or(raw(size), |code| format!("'{code}'")),
        (_, None) => raw(size),
    })
}
