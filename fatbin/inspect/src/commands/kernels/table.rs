//! The table for people, in which rows that differ only in architecture are one.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use fatbin::{Entry, Kernel, Kind, Target};
use fatbin_console::Column::{Number, Text};
use fatbin_console::{Console, Table};

use super::cache::Rendered;
use crate::input::Name;

#[derive(Default)]
pub struct Folded {
    rows: Vec<Row>,
    by_layout: HashMap<(String, Vec<(u32, u32)>), usize>,
}

struct Row {
    signature: Arc<Rendered>,
    param_size: u32,
    targets: BTreeSet<(Kind, Target)>,
    /// The least and the most of registers, shared memory and stack.
    usage: [Option<(u32, u32)>; 3],
}

impl Folded {
    pub fn add(&mut self, entry: &Entry<'_>, kernel: &Kernel, signature: &Arc<Rendered>) {
        let key = (kernel.name().into(), kernel.signature().layout().collect());
        let index = *self.by_layout.entry(key).or_insert(self.rows.len());
        if index == self.rows.len() {
            let (signature, param_size) = (signature.clone(), kernel.signature().size());
            self.rows.push(Row {
                signature,
                param_size,
                targets: BTreeSet::new(),
                usage: [None; 3],
            });
        }
        let row = &mut self.rows[index];
        // PTX may know more than the cubin beside it, and a `-G` cubin more than its PTX.
        if signature.detail > row.signature.detail {
            row.signature = signature.clone();
        }
        row.targets.extend(entry.target().map(|target| (entry.kind(), target)));
        let resources = kernel.resources();
        let values = [resources.registers, resources.static_shared, resources.stack];
        for (range, value) in row.usage.iter_mut().zip(values) {
            if let Some(value) = value {
                *range = Some(
                    range.map_or((value, value), |(low, high)| (low.min(value), high.max(value))),
                );
            }
        }
    }

    pub fn print(self, name: &Name, console: &Console) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        console.section(name)?;
        let columns = [
            Text("CUBINS"),
            Text("PTX"),
            Number("REGS"),
            Number("SHARED"),
            Number("STACK"),
            Number("BYTES"),
            Text("KERNEL"),
        ];
        let mut table = Table::new(console, &columns);
        for row in self.rows {
            let [registers, shared, stack] = row.usage.map(|range| match range {
                Some((low, high)) if low == high => low.to_string(),
                Some((low, high)) => format!("{low}-{high}"),
                None => String::new(),
            });
            let [cubins, ptx] = [Kind::Elf, Kind::Ptx].map(|kind| {
                let targets = row.targets.iter().filter(|target| target.0 == kind);
                let names: Vec<_> = targets.map(|target| target.1.to_string()).collect();
                names.join(",").replace(",sm_", ",")
            });
            let mut lines = row.signature.text.lines().map(String::from);
            let first = lines.next().unwrap_or_default();
            table.row([
                cubins,
                ptx,
                registers,
                shared,
                stack,
                row.param_size.to_string(),
                first,
            ])?;
            for line in lines {
                let mut cells = vec![String::new(); columns.len() - 1];
                cells.push(line);
                table.row(cells)?;
            }
        }
        Ok(table.finish()?)
    }
}
