//! Our own JSON: what `show` prints, with the code objects, launches and outputs that its rows name.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use crate::record::{Digest, KernelResult, NewRun, Run, RunInfo};

const VERSION: u32 = 1;
/// The most bytes that a file's blobs may unpack to.
const MAX_UNPACKED: u64 = 8 << 30;

/// Writes a run whole. `blob` gives the content with a hash, where it is stored.
pub fn write(run: &Run, blob: impl Fn(Digest) -> Result<Option<Vec<u8>>>, out: &mut dyn Write) -> Result<()> {
    #[derive(Serialize)]
    struct Whole<'r> {
        wavegauge: u32,
        #[serde(flatten)]
        run: &'r Run,
        blobs: BTreeMap<Digest, String>,
    }
    let mut blobs = BTreeMap::new();
    for digest in run.results.iter().flat_map(|row| row.blobs()).collect::<BTreeSet<_>>() {
        if let Some(bytes) = blob(digest)? {
            blobs.insert(digest, BASE64_STANDARD.encode(zstd::bulk::compress(&bytes, 0)?));
        }
    }
    super::write_json(&Whole { wavegauge: VERSION, run, blobs }, out)
}

pub fn read(text: &str) -> Result<NewRun> {
    #[derive(Deserialize)]
    struct Whole {
        #[serde(default)]
        wavegauge: u32,
        run: RunInfo,
        results: Vec<KernelResult>,
        #[serde(default)]
        blobs: BTreeMap<Digest, String>,
    }
    let Whole { wavegauge, run: info, results, blobs: packed } = serde_json::from_str(text)?;
    ensure!(wavegauge <= VERSION, "a newer wavegauge wrote it; upgrade this one");
    let (mut blobs, mut room) = (BTreeMap::new(), MAX_UNPACKED);
    for (digest, packed) in packed {
        let damaged = || format!("the blob {digest} is damaged; export the run again");
        let compressed = BASE64_STANDARD.decode(packed).with_context(damaged)?;
        let mut bytes = Vec::new();
        room -= zstd::Decoder::new(&compressed[..])?.take(room).read_to_end(&mut bytes).with_context(damaged)? as u64;
        ensure!(room > 0, "its blobs unpack to more than the limit of {} GiB", MAX_UNPACKED >> 30);
        ensure!(Digest::of(&bytes) == digest, damaged());
        blobs.insert(digest, bytes.into());
    }
    Ok(NewRun { info, results, blobs, cache: Vec::new() })
}
