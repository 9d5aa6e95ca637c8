//! Ways to damage an input.

use crate::support::Random;

const NUMBERS: [u64; 14] =
    [0, 1, 3, 64, 255, 256, 1025, 0xffff, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, i64::MAX as u64, u64::MAX];
const ODD_WORDS: [&str; 20] = [
    "",
    "-1",
    "-0",
    "0.5",
    "1e999",
    "1e-320",
    "1e308",
    "nan",
    "NaN",
    "inf",
    "null",
    "true",
    "[]",
    "{}",
    "\"\"",
    "é",
    "\u{feff}",
    "\0",
    "99999999999999999999999",
    "0x",
];

/// One of the seeds, with a few of its bytes or fields changed.
pub fn binary(seeds: &[Vec<u8>], random: &mut Random) -> Vec<u8> {
    let mut bytes = random.pick(seeds).clone();
    for _ in 0..=random.below(4) {
        let (at, size) = (random.below(bytes.len()), 1 << random.below(4));
        let value = match random.below(4) {
            0 => u64::from(bytes[at] ^ 1 << random.below(8)),
            1 => random.bits(),
            2 => random.below(bytes.len()) as u64,
            _ => *random.pick(&NUMBERS),
        };
        bytes[at / size * size..].iter_mut().zip(&value.to_le_bytes()[..size]).for_each(|(byte, new)| *byte = *new);
    }
    if random.below(16) == 0 {
        bytes.truncate(random.below(bytes.len()));
    }
    bytes
}

/// Texts, cut into words and single marks.
pub struct Texts(Vec<Vec<String>>);

impl Texts {
    pub fn new<S: AsRef<str>>(seeds: impl IntoIterator<Item = S>) -> Texts {
        let is_word = |c: &char| c.is_alphanumeric() || *c == '_';
        let cut = |seed: S| {
            let chars: Vec<_> = seed.as_ref().chars().collect();
            chars.chunk_by(|a, b| is_word(a) && is_word(b)).map(String::from_iter).collect()
        };
        Texts(seeds.into_iter().map(cut).collect())
    }

    /// One of them, with a few pieces replaced, dropped, repeated or taken from another.
    pub fn mutated(&self, random: &mut Random) -> Vec<u8> {
        let mut pieces = random.pick(&self.0).clone();
        let kind = |piece: &String| piece.chars().next().map(|first| (first.is_numeric(), first.is_alphabetic()));
        for _ in 0..=random.below(3) {
            let at = random.below(pieces.len());
            let (span, other) = (at..pieces.len().min(at + 1 + random.below(12)), random.pick(&self.0));
            let from = random.below(other.len());
            match random.below(12) {
                0 => pieces[span].fill(String::new()),
                1 => pieces[at] = pieces[span].concat().repeat(*random.pick(&[2, 2, 3, 300])),
                2 => pieces[at] = other[from..].iter().take(span.len()).map(|piece| &**piece).collect(),
                3 => pieces.truncate(at + 1),
                4 => pieces[at] = random.pick(&ODD_WORDS).to_string(),
                // A piece of the same kind keeps the syntax whole, and so gets past the first checks.
                5..9 => {
                    let like = other[from..].iter().find(|piece| kind(piece) == kind(&pieces[at]));
                    pieces[at] = like.cloned().unwrap_or_default();
                }
                choice => {
                    if let Some(number) = pieces[at..].iter_mut().find(|piece| piece.starts_with(char::is_numeric)) {
                        *number = if choice == 9 {
                            random.pick(&ODD_WORDS).to_string()
                        } else {
                            random.pick(&NUMBERS).to_string()
                        };
                    }
                }
            }
        }
        pieces.concat().into_bytes()
    }
}
