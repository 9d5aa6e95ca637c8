//! Hashes of what the user wrote, so that a comparison can say when the kernels changed and not the compiler.
//!
//! Headers are found from `#include` lines, not by the compiler, so the hash is the same for every compiler, for a
//! file that fails, and in every shard. Nothing is ever skipped on the strength of it.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};

use crate::record::Digest;
use crate::suite::{Language, Source};

/// A file with the headers that it includes.
#[derive(Debug, Clone, Copy)]
pub struct Fingerprint {
    /// The hash of their contents, and of the suite's flags for the file.
    pub digest: Digest,
    /// Their size, as a guess at the cost of compiling them.
    pub bytes: u64,
}

/// Makes fingerprints, reading each file once.
#[derive(Default)]
pub struct Reader(HashMap<PathBuf, Rc<Scanned>>);

struct Scanned {
    contents: Fingerprint,
    includes: Vec<String>,
}

impl Reader {
    /// `folder` is the suite's; `flags` are the command's for clang, and `include` is our own folder of headers.
    pub fn fingerprint(
        &mut self,
        source: &Source,
        folder: &Path,
        flags: &[String],
        include: &Path,
    ) -> Result<Fingerprint> {
        let flags = [&source.clang_args[..], flags].concat();
        let apart = flags.windows(2).filter(|pair| pair[0] == "-I").map(|pair| pair[1].as_str());
        let named = apart.chain(flags.iter().filter_map(|flag| flag.strip_prefix("-I")));
        let folders: Vec<_> = named.map(|named| folder.join(named)).chain([include.to_owned()]).collect();
        let mut hasher = blake3::Hasher::new();
        hasher.update(&serde_json::to_vec(&(&source.clang_args, &source.llc_args, source.opt))?);
        let (mut pending, mut seen, mut bytes) = (vec![folder.join(&*source.file)], HashSet::new(), 0);
        while let Some(path) = pending.pop() {
            let unreadable = || format!("cannot read {}", path.display());
            let real = path.canonicalize().with_context(unreadable)?;
            if !seen.insert(real.clone()) {
                continue;
            }
            let scanned = self.scan(real, source.language).with_context(unreadable)?;
            hasher.update(&scanned.contents.digest.0);
            bytes += scanned.contents.bytes;
            let places = || path.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            let found = scanned
                .includes
                .iter()
                .filter_map(|name| places().map(|place| place.join(name)).find(|it| it.is_file()));
            pending.extend(found);
        }
        Ok(Fingerprint { digest: Digest(hasher.finalize().into()), bytes })
    }

    fn scan(&mut self, path: PathBuf, language: Language) -> Result<Rc<Scanned>> {
        if let Some(known) = self.0.get(&path) {
            return Ok(known.clone());
        }
        let (mut file, mut hasher) = (File::open(&path)?.take(language.size_limit()), blake3::Hasher::new());
        let mut includes = Vec::new();
        if matches!(language, Language::OpenCl | Language::Hip) {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            hasher.update(&bytes);
            includes.extend(encoding_rs::UTF_8.decode(&bytes).0.lines().filter_map(included).map(str::to_owned));
        } else {
            hasher.update_reader(file)?;
        }
        let contents = Fingerprint { digest: Digest(hasher.finalize().into()), bytes: hasher.count() };
        Ok(self.0.entry(path).or_insert(Rc::new(Scanned { contents, includes })).clone())
    }
}

fn included(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?.split(['"', '<', '>']).nth(1)
}
