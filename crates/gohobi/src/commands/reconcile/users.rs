use std::{hash::BuildHasher, ops::Range};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A user's place in the claims file: the first to appear is 0.
pub type UserNumber = u32;

/// Texts end to end in one allocation.
pub struct Texts {
    joined: String,
    /// Where each starts, and where the last ends.
    bounds: Vec<usize>,
}

impl Default for Texts {
    fn default() -> Self {
        Self { joined: String::new(), bounds: vec![0] }
    }
}

impl Texts {
    #[inline]
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.bounds.push(self.joined.len());
    }

    pub fn clear(&mut self) {
        self.joined.clear();
        self.bounds.truncate(1);
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.bounds.array_windows().map(|&[start, end]| &self.joined[start..end])
    }

    fn span(&self, index: UserNumber) -> Range<usize> {
        self.bounds[index as usize]..self.bounds[index as usize + 1]
    }

    fn get(&self, index: UserNumber) -> &str {
        &self.joined[self.span(index)]
    }
}

/// Numbers the users who have claims, so that a view takes eight bytes however long their ids are.
#[derive(Default)]
pub struct Users {
    ids: Texts,
    numbers: HashTable<UserNumber>,
    hasher: RandomState,
}

impl Users {
    pub fn add(&mut self, id: &str) -> UserNumber {
        self.find(id).unwrap_or_else(|| {
            let next = self.numbers.len() as UserNumber;
            self.ids.push(id);
            // Left to grow by itself, the table would read the ids in no order, a cache miss each.
            let is_full = self.numbers.len() == self.numbers.capacity();
            if is_full {
                self.numbers = HashTable::with_capacity(2 * self.numbers.len());
            }
            let hash = |&number: &UserNumber| self.hasher.hash_one(self.ids.get(number));
            for number in if is_full { 0 } else { next }..=next {
                self.numbers.insert_unique(hash(&number), number, hash);
            }
            next
        })
    }

    pub fn id(&self, number: UserNumber) -> &str {
        self.ids.get(number)
    }

    pub fn find(&self, id: &str) -> Option<UserNumber> {
        self.numbers.find(self.hasher.hash_one(id), |&number| self.id(number) == id).copied()
    }

    /// The known ones among `ids`, each with its place there.
    ///
    /// One search is a chain of four cache misses. Taking each step for all the ids before the
    /// next lets the processor wait for many misses at once.
    pub fn find_all<'a>(&self, ids: impl Iterator<Item = &'a str>) -> Vec<(usize, UserNumber)> {
        let hashed: Vec<_> = ids.map(|id| (id, self.hasher.hash_one(id))).collect();
        let mut slots = Vec::with_capacity(hashed.len());
        for (place, &(_, hash)) in hashed.iter().enumerate() {
            slots.extend(self.numbers.find(hash, |_| true).map(|slot| (place, slot)));
        }
        let mut found: Vec<_> = slots.into_iter().map(|(place, slot)| (place, *slot)).collect();
        let spans: Vec<_> = found.iter().map(|&(_, number)| self.ids.span(number)).collect();
        let mut texts =
            spans.into_iter().map(|span| &self.ids.joined[span]).collect::<Vec<_>>().into_iter();
        // So far only a few bits of each hash have been compared.
        found.retain_mut(|(place, number)| {
            let id = hashed[*place].0;
            texts.next() == Some(id) || self.find(id).map(|other| *number = other).is_some()
        });
        found
    }
}
