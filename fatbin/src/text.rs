//! Text as editors and shells save it. PowerShell's `>` writes UTF-16.

use std::borrow::Cow;

/// A PTX header lies within this many bytes of UTF-16. Any file may look like such text at first,
/// and converting all of it only to tell its kind would cost its size in memory.
const HEAD_SIZE: usize = 64 << 10;

/// UTF-16 as UTF-8, and any other bytes as they are.
pub(crate) fn narrow(bytes: &[u8]) -> Cow<'_, [u8]> {
    let Some(unit) = utf16_order(bytes) else { return bytes.into() };
    let characters = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
    let text: String = characters.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    text.into_bytes().into()
}

/// As [`narrow`], but it may leave out all but the start.
pub(crate) fn narrow_head(bytes: &[u8]) -> Cow<'_, [u8]> {
    narrow(if utf16_order(bytes).is_some() { &bytes[..bytes.len().min(HEAD_SIZE)] } else { bytes })
}

fn utf16_order(bytes: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match bytes {
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => Some(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}
