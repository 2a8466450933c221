use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A user's place in the claims file: the first to appear is 0.
pub type UserNumber = u32;

/// Texts end to end in one allocation.
#[derive(Default)]
pub struct Texts {
    joined: String,
    ends: Vec<usize>,
}

impl Texts {
    pub fn push(&mut self, text: &str) {
        self.joined.push_str(text);
        self.ends.push(self.joined.len());
    }

    #[inline]
    pub fn get(&self, index: usize) -> &str {
        &self.joined[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn clear(&mut self) {
        self.joined.clear();
        self.ends.clear();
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
        let Self { ids, numbers, hasher } = self;
        let is_it = |&number: &UserNumber| ids.get(number as usize) == id;
        let rehash = |&number: &UserNumber| hasher.hash_one(ids.get(number as usize));
        let next = ids.len() as UserNumber;
        let number = *numbers.entry(hasher.hash_one(id), is_it, rehash).or_insert(next).get();
        if number == next {
            ids.push(id);
        }
        number
    }

    #[inline]
    pub fn find(&self, id: &str) -> Option<UserNumber> {
        self.numbers.find(self.hasher.hash_one(id), |&number| self.id(number) == id).copied()
    }

    #[inline]
    pub fn id(&self, number: UserNumber) -> &str {
        self.ids.get(number as usize)
    }
}
