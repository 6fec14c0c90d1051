//! What is known to be private, however harmless its shape.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use cuwhy_model::{Facts, Identity};

use super::known;
use crate::stand_in::{Owner, words};

/// A variable with one of these in its name holds a secret.
const SECRET_NAMES: [&str; 6] = ["TOKEN", "SECRET", "KEY", "PASS", "CREDENTIAL", "AUTH"];
/// A shorter name is part of too many other words, as `vm` is of `nvvm`.
const DISTINCT: usize = 5;
/// A shorter value, such as `1` or `true`, is a switch.
const SHORTEST_SECRET: usize = 8;

/// All is in lower case.
#[derive(Default)]
pub struct Private {
    /// The words of the names of the user and the host.
    names: HashMap<String, Owner>,
    words: HashSet<String>,
    /// Texts that go whole, though they may be made of known words.
    texts: Vec<String>,
}

impl Private {
    pub fn new(identity: &Identity, facts: &Facts) -> Self {
        let mut private = Self::default();
        identity.hosts.iter().for_each(|name| private.add_name(name, Owner::Host));
        identity.users.iter().for_each(|name| private.add_name(name, Owner::User));
        let is_recorded = |name: &str| facts.variables.keys().any(|own| own.eq_ignore_ascii_case(name));
        for (name, value) in identity.variables.iter().filter(|(name, _)| !is_recorded(name)) {
            let is_secret = SECRET_NAMES.iter().any(|part| name.to_ascii_uppercase().contains(part));
            // Others with spaces are prompts and shell functions, whose words any sentence may have.
            if is_secret || !value.contains(char::is_whitespace) {
                words(value).for_each(|word| private.add(word));
            }
            let is_path = value.starts_with('/') || value.contains(":\\");
            if is_secret && !is_path && value.len() >= SHORTEST_SECRET && !known::is_listed(&value.to_lowercase()) {
                private.texts.push(value.to_ascii_lowercase());
            }
        }
        private
    }

    fn add_name(&mut self, name: &str, owner: Owner) {
        let lower = name.to_lowercase();
        let parts: Vec<&str> = words(&lower).collect();
        let is_name = |word: &&&str| match parts.len() {
            1 => word.len() > 1 && !(word.len() < 4 && word.parse::<u32>().is_ok()),
            _ => !known::is_known(word),
        };
        self.names.extend(parts.iter().filter(is_name).map(|word| ((*word).to_owned(), owner)));
        // A host called cuda-12 must not take the toolkit's folder with it.
        let is_toolkit = lower.starts_with("cuda-") && parts[1..].iter().all(|part| part.parse::<u32>().is_ok());
        if parts.len() > 1 && !is_toolkit {
            self.texts.push(name.to_ascii_lowercase());
        }
    }

    /// A known word is never private by itself.
    pub fn add(&mut self, word: &str) {
        let lower = word.to_lowercase();
        if !known::is_known(&lower) {
            self.words.insert(lower);
        }
    }

    pub fn owner(&self, word: &str) -> Owner {
        self.names.get(word).copied().unwrap_or(Owner::Anyone)
    }

    /// Whether the word is private, or has a name glued into it. Chinese and Japanese put no spaces around one.
    pub fn holds(&self, word: &str) -> bool {
        let is_distinct = |name: &&String| (name.len() >= DISTINCT || !word.is_ascii()) && !known::is_listed(name);
        self.words.contains(word) || self.names.keys().filter(is_distinct).any(|name| word.contains(name))
    }

    /// Where the private texts stand as whole words.
    pub fn ranges_in(&self, text: &str) -> Vec<Range<usize>> {
        let lower = text.to_ascii_lowercase();
        let found = self.texts.iter().flat_map(|own| lower.match_indices(own).map(|(at, _)| at..at + own.len()));
        let is_glued = |range: &Range<usize>| {
            let is_letter = |c: char| c.is_ascii_alphanumeric();
            lower[..range.start].ends_with(is_letter) || lower[range.end..].starts_with(is_letter)
        };
        found.filter(|range| !is_glued(range)).collect()
    }
}
