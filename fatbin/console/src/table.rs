//! Tables for people.

use std::borrow::Cow;
use std::io;

use anstyle::Style;

use crate::{Console, text};

/// Widths are taken from this many rows. The rest are streamed.
const SAMPLE: usize = 2000;
/// A column of text is never squeezed below this.
const NARROWEST: usize = 24;
/// One long cell must not have every other row padded to its length.
const WIDEST: usize = 200;
const GAP: &str = "  ";

/// A column, with its title.
#[derive(Clone, Copy)]
pub enum Column {
    /// Aligned to the left, and shortened if the terminal is too narrow.
    Text(&'static str),
    /// Aligned to the right.
    Number(&'static str),
}

/// A table that is written as its rows come. Columns that stay empty are left out.
pub struct Table<'a> {
    console: &'a Console,
    columns: Vec<Column>,
    waiting: Vec<Vec<String>>,
    widths: Option<Vec<usize>>,
    limit: Option<usize>,
}

impl<'a> Table<'a> {
    /// A table with no rows.
    pub fn new(console: &'a Console, columns: &[Column]) -> Self {
        Self {
            console,
            columns: columns.into(),
            waiting: Vec::new(),
            widths: None,
            limit: console.width(),
        }
    }

    /// Adds a row, with one cell for each column.
    pub fn row(&mut self, cells: impl Into<Vec<String>>) -> io::Result<()> {
        let mut cells = cells.into();
        // They are escaped before they are measured.
        for cell in &mut cells {
            if let Cow::Owned(escaped) = text::printable(cell) {
                *cell = escaped;
            }
        }
        self.waiting.push(cells);
        if self.widths.is_some() || self.waiting.len() >= SAMPLE { self.flush() } else { Ok(()) }
    }

    /// Writes the rows that are still waiting. A table with no rows writes nothing.
    pub fn finish(mut self) -> io::Result<()> {
        if self.waiting.is_empty() { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.widths.is_none() {
            self.widths = Some(self.measure());
            let titles = self.columns.iter().map(|column| column.title().to_owned());
            let has_width = self.widths.iter().flatten().map(|&width| width > 0);
            let titles = titles
                .zip(has_width)
                .map(|(title, shown)| if shown { title } else { String::new() });
            self.write(Style::new().dimmed(), &titles.collect::<Vec<_>>())?;
        }
        std::mem::take(&mut self.waiting).iter().try_for_each(|row| self.write(Style::new(), row))
    }

    fn measure(&self) -> Vec<usize> {
        let widest = |(index, column): (usize, &Column)| match self
            .waiting
            .iter()
            .map(|row| row[index].chars().count())
            .max()
        {
            Some(0) | None => 0,
            Some(width) => width.clamp(column.title().len(), WIDEST),
        };
        let mut widths: Vec<usize> = self.columns.iter().enumerate().map(widest).collect();
        let Some(limit) = self.limit else { return widths };
        widths.iter_mut().for_each(|width| *width = limit.min(*width));
        let total = |widths: &[usize]| {
            widths.iter().filter(|&&w| w > 0).map(|w| w + GAP.len()).sum::<usize>()
        };
        while total(&widths) > limit + GAP.len()
            && let Some(widest) = widths.iter_mut().max().filter(|width| **width > NARROWEST)
        {
            *widest -= 1;
        }
        widths
    }

    fn write(&self, style: Style, cells: &[String]) -> io::Result<()> {
        let mut line = String::new();
        let columns = self.columns.iter().zip(self.widths.iter().flatten()).zip(cells);
        for (index, ((column, &width), cell)) in columns.enumerate() {
            if width == 0 && cell.is_empty() {
                continue;
            }
            let used = line.chars().count();
            let is_last = index + 1 == cells.len();
            line += &match (column, self.limit) {
                (Column::Number(_), _) => format!("{cell:>width$}"),
                (_, Some(limit)) if is_last => {
                    text::shorten(cell, limit.saturating_sub(used).max(NARROWEST)).into()
                }
                (_, None) if is_last => cell.clone(),
                (_, Some(_)) => format!("{:width$}", text::shorten(cell, width.max(NARROWEST))),
                (_, None) => format!("{cell:width$}"),
            };
            line += GAP;
        }
        self.console.styled_line(style, line.trim_end())
    }
}

impl Column {
    fn title(self) -> &'static str {
        let (Self::Text(title) | Self::Number(title)) = self;
        title
    }
}
