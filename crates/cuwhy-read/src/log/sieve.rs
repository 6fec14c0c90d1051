//! Keeps the lines of a log that matter, in bounded memory.
//!
//! A log of ordinary size is kept whole. A larger one is searched for a key from every phrase that any rule or reader
//! listens for. A line is kept, with its neighbours, while few lines with the same set of keys have been seen: a
//! warning that repeats a million times costs little, and a new kind of line is noticed wherever it stands.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use cuwhy_model::{Phrases, knowledge};
use memchr::{memchr, memchr_iter, memrchr, memrchr2};

use super::keys::{Keys, SHORTEST};

/// Logs up to this size are kept whole, and larger ones are searched in blocks of it.
const BLOCK: usize = 1 << 20;
const LINES_PER_KIND: u8 = 6;
/// The neighbours kept: the command comes before its error, and the details after it.
const BEFORE: usize = 12;
const AFTER: usize = 6;
/// The most bytes kept on either side of a key.
const REACH: usize = 1 << 15;
/// Past this many bytes only a key that was never seen gets a line kept.
const BUDGET: usize = 3 << 20;
/// A key that fills the log tells nothing more, and is looked for no longer.
const SIGHTINGS_PER_KEY: u32 = 20_000;
/// What a line costs beyond its text, and what a line with its neighbours is reckoned at before it is kept.
const LINE_OVERHEAD: usize = 100;
const PASSAGE_BYTES: usize = 1024;
const KEY_LENGTH: usize = 24;
/// Errors that no rule has a phrase for. `error` alone would be in every command with `-Werror`.
const ERROR_MARKS: [&str; 6] = [": error", "error:", "error :", "fatal", "failed:", "nvrm:"];

static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let statuses = knowledge::cuda_errors().iter().flat_map(|error| error.texts.iter().copied());
    let keys = Phrases::all().chain(statuses).map(key).filter(|key| key.len() >= SHORTEST);
    let mut keys: Vec<String> = keys.chain(ERROR_MARKS.map(String::from)).collect();
    keys.sort();
    keys.dedup();
    keys
});

/// The longest run of plain words in a phrase. Around punctuation, spacing and colour codes vary.
fn key(phrase: &str) -> String {
    let runs = phrase.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !" _-.+".contains(c));
    let run = runs.map(str::trim).max_by_key(|run| run.len()).unwrap_or_default();
    run[..run.floor_char_boundary(KEY_LENGTH)].trim_end().to_ascii_lowercase()
}

#[derive(Default)]
pub struct Sieve {
    buffer: Vec<u8>,
    /// How much of the buffer's start was searched before, and stays only as context.
    searched: usize,
    /// The bytes and line ends that came before the buffer.
    bytes_gone: u64,
    lines_gone: u64,
    /// Line number and text, by offset in the log.
    kept: BTreeMap<u64, (u64, Vec<u8>)>,
    kept_bytes: usize,
    kinds: HashMap<u64, u8>,
    sightings: Vec<u32>,
    /// The keys that are still looked for. It is made anew when one retires.
    keys: Option<Keys<'static>>,
}

impl Sieve {
    pub fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(BLOCK) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() > BLOCK + 2 * REACH {
                let limit = self.buffer.len() - REACH;
                self.search(self.line_start(limit));
                self.advance();
            }
        }
    }

    /// The lines kept, with their numbers.
    pub fn finish(mut self) -> Vec<(u64, Vec<u8>)> {
        let end = self.buffer.len();
        if self.bytes_gone == 0 {
            self.keep(0, end);
        } else {
            self.search(end);
            self.keep(self.line_start(end.saturating_sub(REACH / 4)), end);
        }
        self.kept.into_values().collect()
    }

    /// The start of the line at `at`, or `at` itself in a line too long to keep whole.
    fn line_start(&self, at: usize) -> usize {
        let floor = at.saturating_sub(REACH);
        memrchr2(b'\n', b'\r', &self.buffer[floor..at])
            .map_or(if floor == 0 { 0 } else { at }, |found| floor + found + 1)
    }

    fn search(&mut self, end: usize) {
        self.sightings.resize(KEYS.len(), 0);
        let base = self.searched.min(end).saturating_sub(KEY_LENGTH);
        let keys = self.keys.get_or_insert_with(|| Keys::new(&KEYS, |index| self.sightings[index] < SIGHTINGS_PER_KEY));
        let mut hits = keys.find(&self.buffer[base..end]).into_iter().peekable();
        let mut wanted = Vec::new();
        while let Some(first) = hits.peek().map(|(at, _)| base + at) {
            let rest = &self.buffer[first..end.min(first + REACH / 2)];
            let line_end = first + memchr(b'\n', rest).unwrap_or(rest.len());
            let (mut kind, mut has_new_key) = (0u64, false);
            while let Some((_, key)) = hits.next_if(|(at, _)| base + at <= line_end) {
                // A hash of the line's keys.
                kind = (kind ^ key as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(23);
                has_new_key |= self.sightings[key] == 0;
                self.sightings[key] += 1;
                if self.sightings[key] == SIGHTINGS_PER_KEY {
                    self.keys = None;
                }
            }
            let has_room = self.kept_bytes + wanted.len() * PASSAGE_BYTES < BUDGET;
            if has_new_key || (has_room && is_rare(self.kinds.entry(kind).or_default())) {
                wanted.push(first);
            }
        }
        for at in wanted {
            self.keep_around(at);
        }
        self.searched = end;
    }

    fn keep_around(&mut self, at: usize) {
        let (floor, ceiling) = (at.saturating_sub(REACH), self.buffer.len().min(at + REACH));
        let before = memchr_iter(b'\n', &self.buffer[floor..at]).rev().take(BEFORE + 1);
        let start = before.last().filter(|_| floor > 0).map_or(floor, |found| floor + found + 1);
        let end =
            memchr_iter(b'\n', &self.buffer[at..ceiling]).take(AFTER + 1).last().map_or(ceiling, |found| at + found);
        self.keep(start, end);
    }

    fn keep(&mut self, start: usize, end: usize) {
        let first = self.lines_gone + 1 + memchr_iter(b'\n', &self.buffer[..start]).count() as u64;
        let mut offset = self.bytes_gone + start as u64;
        for (number, line) in (first..).zip(self.buffer[start..end].split(|byte| *byte == b'\n')) {
            if self.kept.get(&offset).is_none_or(|(_, held)| held.len() < line.len()) {
                self.kept_bytes += line.len() + LINE_OVERHEAD;
                self.kept.insert(offset, (number, line.to_vec()));
            }
            offset += line.len() as u64 + 1;
        }
    }

    /// Drops what was searched, but for the context that the next block may need.
    fn advance(&mut self) {
        let floor = self.searched.saturating_sub(REACH).max(1);
        let nearby = floor.saturating_sub(REACH);
        let gone = memrchr(b'\n', &self.buffer[nearby..floor]).map_or(floor, |found| nearby + found + 1);
        self.lines_gone += memchr_iter(b'\n', &self.buffer[..gone]).count() as u64;
        self.bytes_gone += gone as u64;
        self.searched -= gone;
        self.buffer.drain(..gone);
    }
}

fn is_rare(count: &mut u8) -> bool {
    *count = count.saturating_add(1);
    *count <= LINES_PER_KIND
}
