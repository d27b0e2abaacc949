//! The block engine's part of a profile.
//!
//! Edges count their uses anyway. An edge that leaves a function is never chained, so all counts on
//! a function's edges belong to the call path in which it was last entered. They are collected only
//! when it is entered in another.

use rustc_hash::FxHashMap;

use super::cache::Chained;
use crate::profile::{BlockCounts, BlockPath, OUT_OF_FOCUS, Row, Transfer};

/// What a profile needs of a link.
#[derive(Clone, Copy)]
pub(super) struct LinkProfile {
    pub function: u32,
    /// The index of its block path, among those of its function.
    pub block_path: u32,
    pub transfer: Option<Transfer>,
    /// It is in its function's list of links.
    pub listed: bool,
}

struct FunctionCounts {
    path: u32,
    /// The row that counts the executions in that call path.
    row: Option<u32>,
    /// That row's counts, which are kept here until another row is opened.
    counts: Vec<u32>,
    links: Vec<Chained>,
}

#[derive(Default)]
pub(super) struct ProfileCounts {
    block_counts: BlockCounts,
    block_path_ids: FxHashMap<(u32, BlockPath), u32>,
    /// By path, the first function that ran in it and its row. Most paths have no other.
    first_rows: Vec<Option<(u32, u32)>>,
    /// The other rows, by path and function.
    row_ids: FxHashMap<(u32, u32), u32>,
    /// By function.
    by_function: Vec<FunctionCounts>,
}

impl ProfileCounts {
    pub fn block_path(&mut self, function: u32, block_path: BlockPath) -> u32 {
        let all = &mut self.block_counts.block_paths;
        all.resize(all.len().max(function as usize + 1), Vec::new());
        let own = &mut all[function as usize];
        // The key has the function too, since an empty block path is the same in every function.
        *self.block_path_ids.entry((function, block_path)).or_insert_with_key(|(_, block_path)| {
            own.push(block_path.clone());
            own.len() as u32 - 1
        })
    }

    #[inline]
    fn function_counts(&mut self, function: u32) -> &mut FunctionCounts {
        if self.by_function.len() <= function as usize {
            self.add_functions(function as usize + 1);
        }
        &mut self.by_function[function as usize]
    }

    #[cold]
    fn add_functions(&mut self, count: usize) {
        self.by_function.resize_with(count, || {
            let (row, counts, links) = Default::default();
            FunctionCounts { path: OUT_OF_FOCUS, row, counts, links }
        });
    }

    /// Adds `count` executions to the call path that the link's function was last entered in.
    #[inline(always)]
    pub fn add_executions(&mut self, entry: &LinkProfile, count: u32) {
        let own = self.by_function.get_mut(entry.function as usize);
        match own.and_then(|own| own.counts.get_mut(entry.block_path as usize)) {
            Some(sum) if *sum <= u32::MAX - count => *sum += count,
            _ => self.add_first_executions(entry, count),
        }
    }

    #[inline(never)]
    fn add_first_executions(&mut self, entry: &LinkProfile, count: u32) {
        let Some(row) = self.function_counts(entry.function).row else { return };
        let (rows, at) = (&mut self.block_counts.rows, entry.block_path as usize);
        let counts = &mut self.by_function[entry.function as usize].counts;
        if at < counts.len() {
            // The count is full, so the row so far is set aside.
            rows.push(Row { counts: std::mem::take(counts), ..rows[row as usize] });
        }
        counts.reserve_exact(at + 1 - counts.len());
        counts.resize(at, 0);
        counts.push(count);
    }

    pub fn list(&mut self, entry: &mut LinkProfile, link: Chained) {
        if !std::mem::replace(&mut entry.listed, true) {
            self.function_counts(entry.function).links.push(link);
        }
    }

    /// Whether the function was last entered in this call path.
    #[inline(always)]
    pub fn is_in(&self, function: u32, path: u32) -> bool {
        self.by_function.get(function as usize).is_some_and(|it| it.path == path)
    }

    /// The links whose counts must be collected before the function's call path changes. Give them
    /// back to [`Self::reopen`].
    #[inline]
    pub fn close(&mut self, function: u32) -> Vec<Chained> {
        std::mem::take(&mut self.function_counts(function).links)
    }

    pub fn reopen(&mut self, function: u32, path: u32, links: Vec<Chained>) {
        let rows = &mut self.block_counts.rows;
        let mut new_row = || {
            rows.push(Row { path, function, counts: Vec::new() });
            rows.len() as u32 - 1
        };
        let row = (path != OUT_OF_FOCUS).then(|| {
            self.first_rows.resize(self.first_rows.len().max(path as usize + 1), None);
            match *self.first_rows[path as usize].get_or_insert_with(|| (function, new_row())) {
                (first, row) if first == function => row,
                _ => *self.row_ids.entry((path, function)).or_insert_with(new_row),
            }
        });
        let Some(own) = self.by_function.get_mut(function as usize) else { return };
        // The closed row gets its counts back, and the opened one lends its own.
        for row in [own.row, row].into_iter().flatten() {
            std::mem::swap(&mut own.counts, &mut rows[row as usize].counts);
        }
        (own.path, own.row, own.links) = (path, row, links);
    }

    /// Call it when the block cache is flushed.
    pub fn forget_links(&mut self) {
        for FunctionCounts { row, counts, .. } in self.by_function.drain(..) {
            if let Some(row) = row {
                self.block_counts.rows[row as usize].counts = counts;
            }
        }
    }

    pub fn finish(mut self) -> BlockCounts {
        self.forget_links();
        self.block_counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_add_up_beyond_32_bits() {
        let entry = LinkProfile { function: 0, block_path: 1, transfer: None, listed: false };
        let mut counts = ProfileCounts::default();
        let links = counts.close(0);
        counts.reopen(0, 7, links);
        (0..3).for_each(|_| counts.add_executions(&entry, u32::MAX - 1));
        let own = counts.finish().rows.into_iter().filter(|row| row.path == 7);
        assert_eq!(own.map(|row| u64::from(row.counts[1])).sum::<u64>(), (3 << 32) - 6);
    }
}
