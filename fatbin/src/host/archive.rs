//! The members of an `ar` archive, one at a time, so that damage costs only what follows it.

use std::ops::Range;

use goblin::archive::{self, SIZEOF_HEADER};

use crate::format::ARCHIVE_MAGIC;
use crate::limits::MAX_NAME_LENGTH;
use crate::{Error, Result};

pub(crate) struct Member {
    pub(crate) name: String,
    /// Where its data lies in the archive. In a file that is cut short, it ends past the end.
    pub(crate) range: Range<usize>,
}

pub(crate) struct Members<'a> {
    bytes: &'a [u8],
    position: usize,
    long_names: &'a [u8],
}

impl<'a> Members<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: ARCHIVE_MAGIC.len(), long_names: &[] }
    }

    /// GNU and Microsoft archives write `/N` for the name at offset N of a table.
    fn long_name(&self, short: &str) -> Option<String> {
        let rest = self.long_names.get(short.strip_prefix('/')?.trim_end().parse().ok()?..)?;
        let name = &rest[..memchr::memchr2(b'\n', 0, &rest[..rest.len().min(MAX_NAME_LENGTH)])?];
        Some(String::from_utf8_lossy(name.strip_suffix(b"/").unwrap_or(name)).into())
    }
}

impl Iterator for Members<'_> {
    type Item = Result<Member>;

    fn next(&mut self) -> Option<Result<Member>> {
        loop {
            let start = self.position.next_multiple_of(2);
            let rest = self.bytes.get(start..).filter(|rest| !rest.is_empty())?;
            let Some(size) = member_size(rest) else {
                self.position = self.bytes.len();
                let cause =
                    format!("the archive has no member header at {start:#x}; is it cut short?");
                return Some(Err(Error::malformed(cause)));
            };
            let mut range = start + SIZEOF_HEADER..start + SIZEOF_HEADER + size;
            self.position = range.end;

            let short = String::from_utf8_lossy(&rest[..16]);
            let name = match short.trim_end() {
                "//" => {
                    self.long_names = self.bytes.get(range).unwrap_or_default();
                    continue;
                }
                // BSD archives put a long name in front of the data.
                short if short.starts_with("#1/") => match archive::Member::parse(rest, &mut 0) {
                    Ok(member) => {
                        range.start = (start + member.offset as usize).min(range.end);
                        member.extended_name().to_owned()
                    }
                    Err(_) => short.to_owned(),
                },
                "/" => "symbol index".to_owned(),
                short => {
                    self.long_name(short).unwrap_or_else(|| short.trim_end_matches('/').into())
                }
            };
            return Some(Ok(Member { name, range }));
        }
    }
}

/// The size of a member's data, if these bytes start with a member header.
pub(crate) fn member_size(bytes: &[u8]) -> Option<usize> {
    let digits = bytes.get(48..SIZEOF_HEADER)?.strip_suffix(b"`\n")?;
    str::from_utf8(digits).ok()?.trim_end().parse().ok()
}
