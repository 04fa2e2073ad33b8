//! Bounded selections from a stream of any length.

/// Cuts a stream into at most `limit` stretches of equal length, and keeps the highest-ranked item of each.
pub struct Thinned<T> {
    limit: usize,
    stretch: u64,
    seen: u64,
    kept: Vec<(f64, T)>,
}

impl<T> Thinned<T> {
    /// `limit` is even, so that stretches merge in pairs.
    pub fn new(limit: usize) -> Self {
        assert!(limit > 0 && limit.is_multiple_of(2));
        Thinned { limit, stretch: 1, seen: 0, kept: Vec::new() }
    }

    /// Offers the next item, which is made only if it is kept. Among equal ranks the first wins.
    pub fn offer(&mut self, rank: f64, item: impl FnOnce() -> T) {
        if self.seen == self.stretch * self.limit as u64 {
            self.double_stretch();
        }
        if self.seen.is_multiple_of(self.stretch) {
            self.kept.push((rank, item()));
        } else if let Some(best) = self.kept.last_mut().filter(|best| rank > best.0) {
            *best = (rank, item());
        }
        self.seen += 1;
    }

    fn double_stretch(&mut self) {
        let mut items = std::mem::take(&mut self.kept).into_iter();
        while let (Some(first), Some(second)) = (items.next(), items.next()) {
            self.kept.push(if second.0 > first.0 { second } else { first });
        }
        self.stretch *= 2;
    }

    /// What was kept, in the order of the stream.
    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.kept.into_iter().map(|(_, item)| item)
    }
}

/// The `limit` highest-ranked items of a stream, wherever they are in it.
pub struct Highest<T> {
    limit: usize,
    descending: Vec<(f64, T)>,
}

impl<T> Highest<T> {
    /// Keeps nothing yet.
    pub fn new(limit: usize) -> Self {
        Highest { limit, descending: Vec::new() }
    }

    /// Offers the next item, which is made only if it is kept.
    pub fn offer(&mut self, rank: f64, item: impl FnOnce() -> T) {
        let place = self.descending.partition_point(|kept| kept.0 >= rank);
        if place < self.limit {
            self.descending.truncate(self.limit - 1);
            self.descending.insert(place, (rank, item()));
        }
    }

    /// What was kept, highest first.
    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.descending.into_iter().map(|(_, item)| item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stretch_keeps_its_highest_item() {
        let mut random = fastrand::Rng::with_seed(1);
        let ranks: Vec<u32> = (0..1000).map(|_| random.u32(..)).collect();
        let mut thinned = Thinned::new(8);
        ranks.iter().for_each(|&rank| thinned.offer(rank.into(), || rank));
        let expected = ranks.chunks(128).map(|stretch| *stretch.iter().max().unwrap());
        assert_eq!(thinned.into_items().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }

    #[test]
    fn the_highest_items_survive_side_by_side() {
        let mut highest = Highest::new(3);
        [1, 9, 8, 7, 2, 10, 3].into_iter().for_each(|rank| highest.offer(rank.into(), || rank));
        assert_eq!(highest.into_items().collect::<Vec<u8>>(), [10, 9, 8]);
    }
}
