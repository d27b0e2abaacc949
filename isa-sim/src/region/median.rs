//! The median of any number of values, in bounded memory.

use std::collections::BTreeMap;

const MAX_BINS: usize = 4096;

/// Counts each distinct value. Beyond [`MAX_BINS`] of them, those that agree in their leading bits
/// share a bin, which stands for the first that fell into it.
#[derive(Clone, Default)]
pub(super) struct Histogram {
    /// By the least value that they cover: a value in each, and their counts.
    bins: BTreeMap<u64, (u64, u64)>,
    /// How many bits are kept, from the highest that is set. `None` keeps all.
    precision: Option<u32>,
    /// Recent values by their low bits, and how many repetitions of each the bins lack. Most calls
    /// take one of a few times.
    recent: [Option<(u64, u64)>; 16],
}

impl Histogram {
    fn insert(&mut self, value: u64, count: u64) {
        let length = u64::BITS - value.leading_zeros();
        let dropped = self.precision.map_or(0, |precision| length.saturating_sub(precision));
        self.bins.entry(value >> dropped << dropped).or_insert((value, 0)).1 += count;
    }

    #[inline]
    pub fn add(&mut self, value: u64) {
        match &mut self.recent[value as usize % 16] {
            Some((last, repeats)) if *last == value => *repeats += 1,
            _ => self.add_another(value),
        }
    }

    #[cold]
    fn add_another(&mut self, value: u64) {
        if let Some((last, repeats @ 1..)) = self.recent[value as usize % 16].replace((value, 0)) {
            self.insert(last, repeats);
        }
        self.insert(value, 1);
        while self.bins.len() > MAX_BINS {
            self.precision = Some(self.precision.unwrap_or(u64::BITS) - 1);
            for (value, count) in std::mem::take(&mut self.bins).into_values() {
                self.insert(value, count);
            }
        }
    }

    /// The two values in the middle, which are one if their number is odd.
    pub fn middle(&self) -> [u64; 2] {
        let mut whole = self.clone();
        self.recent.into_iter().flatten().for_each(|(value, repeats)| whole.insert(value, repeats));
        let count: u64 = whole.bins.values().map(|bin| bin.1).sum();
        [count.saturating_sub(1) / 2, count / 2].map(|rank| {
            let mut below = 0;
            let mut bins = whole.bins.values();
            let holder = bins.find(|bin| {
                below += bin.1;
                below > rank
            });
            holder.map_or(0, |bin| bin.0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn middle(values: impl IntoIterator<Item = u64>) -> ([u64; 2], usize) {
        let mut histogram = Histogram::default();
        values.into_iter().for_each(|value| histogram.add(value));
        (histogram.middle(), histogram.bins.len())
    }

    #[test]
    fn few_distinct_values_are_exact() {
        assert_eq!(middle([]).0, [0, 0]);
        assert_eq!(middle([9, 1, 1_000_000_007]).0, [9, 9]);
        assert_eq!(middle([5, 5, 1, 9, 9, 9, 9]).0, [9, 9]);
        assert_eq!(middle([5, 5, 5, 9, 9]).0, [5, 5]);
        assert_eq!(middle([4, 1, 8, 100]).0, [4, 8]);
        assert_eq!(middle((0..100_001).map(|it| 70_000 + it % 3)).0, [70_001; 2]);
    }

    #[test]
    fn many_are_close_in_bounded_memory() {
        let ([low, high], bins) = middle((0..=200_000).map(|it| 1_000 + 37 * it));
        assert!(bins <= MAX_BINS);
        assert!(low == high && low.abs_diff(3_701_000) < 3_701_000 / 256, "{low}");
    }
}
