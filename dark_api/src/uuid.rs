//! The identifier of an export table.

use std::fmt;
use std::str::FromStr;

/// A `CUuuid`. It parses and prints in memory order, as 8-4-4-4-12 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Uuid(pub [u8; 16]);

impl Uuid {
    /// The UUID that reads as this number does in hex.
    pub const fn from_u128(digits: u128) -> Self {
        Self(digits.to_be_bytes())
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:032x}", u128::from_be_bytes(self.0));
        f.pad(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
    }
}

impl fmt::Debug for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The dashes, and braces around it all, are optional.
impl FromStr for Uuid {
    type Err = ParseUuidError;

    fn from_str(text: &str) -> Result<Self, ParseUuidError> {
        let hex = text.trim().trim_start_matches('{').trim_end_matches('}').replace('-', "");
        match u128::from_str_radix(&hex, 16) {
            Ok(digits) if hex.len() == 32 && !hex.starts_with('+') => Ok(Self::from_u128(digits)),
            _ => Err(ParseUuidError(text.into())),
        }
    }
}

/// Text that is no UUID.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a UUID; write its 16 bytes in memory order, as 8-4-4-4-12 hex digits")]
pub struct ParseUuidError(String);

#[test]
fn text_is_in_memory_order() {
    let uuid = Uuid(std::array::from_fn(|index| index as u8));
    assert_eq!(uuid.to_string(), "00010203-0405-0607-0809-0a0b0c0d0e0f");
    assert_eq!("{00010203-0405-0607-0809-0A0B0C0D0E0F}".parse(), Ok(uuid));
    assert!("00010203-0405".parse::<Uuid>().is_err());
}
