//! Errors, and how a byte offset becomes a line and a column.

use std::fmt;

/// How much of a source line an error keeps on each side of its column.
const CONTEXT: usize = 100;

/// A declaration that could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    line: usize,
    column: usize,
    message: String,
    source_line: String,
}

impl Error {
    /// An error at a byte offset of `source`, for checks that a caller makes on the tree.
    pub fn at(source: &[u8], offset: usize, message: impl Into<String>) -> Self {
        Locator::new(source).error(Fault::new(offset, message))
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The byte within the line, counted from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The text of the line, shortened if it is very long.
    pub fn source_line(&self) -> &str {
        &self.source_line
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.message)?;
        match self.source_line.trim() {
            "" => Ok(()),
            text => write!(f, ", in `{}`", text.replace(char::is_control, " ")),
        }
    }
}

impl std::error::Error for Error {}

/// An error that has not been given its line yet.
#[derive(Debug)]
pub(crate) struct Fault {
    offset: usize,
    message: String,
}

impl Fault {
    pub(crate) fn new(offset: usize, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { offset, message }
    }
}

/// Counts lines from the previous error on, so that many errors cost one pass.
pub(crate) struct Locator<'a> {
    source: &'a [u8],
    position: usize,
    line: usize,
    line_start: usize,
}

impl<'a> Locator<'a> {
    pub(crate) fn new(source: &'a [u8]) -> Self {
        let start = crate::lexer::text_start(source);
        Self { source, position: start, line: 1, line_start: start }
    }

    pub(crate) fn error(&mut self, fault: Fault) -> Error {
        let offset = fault.offset.clamp(self.position, self.source.len());
        for newline in memchr::memchr_iter(b'\n', &self.source[self.position..offset]) {
            self.line += 1;
            self.line_start = self.position + newline + 1;
        }
        self.position = offset;

        let start = self.line_start.max(offset.saturating_sub(CONTEXT));
        let text = &self.source[start..self.source.len().min(offset + CONTEXT)];
        let text = &text[..memchr::memchr2(b'\n', 0, text).unwrap_or(text.len())];
        Error {
            line: self.line,
            column: offset - self.line_start + 1,
            message: fault.message,
            source_line: String::from_utf8_lossy(text).trim_end().to_owned(),
        }
    }
}
