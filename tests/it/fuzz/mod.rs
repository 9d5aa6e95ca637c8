//! Seeded mutation tests: damaged input may be refused, but must not panic, hang or fill the memory.
//!
//! `WAVEGAUGE_FUZZ_SECONDS=600 cargo test --test it fuzz:: -- --nocapture` runs each for ten minutes, from a new seed
//! unless `WAVEGAUGE_FUZZ_SEED` gives one. An input that fails is saved under `target/tmp`.

mod code;
mod documents;
mod memory;
mod mutate;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};

use crate::support::Random;

/// Far more than any input needs, even on a busy machine.
const HANG: Duration = Duration::from_secs(180);
/// The inputs are small, and the product's largest stated limits are 1 GiB.
const MOST_BYTES: usize = 3 << 30;

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// Gives `target` the inputs that `make` makes: `rounds` of them, or as many as the environment's time allows.
/// `target` says whether it accepted one. Some must be, or the inputs would only test the first check.
fn fuzz(
    name: &'static str,
    rounds: usize,
    make: impl Fn(&mut Random) -> Vec<u8> + Send + 'static,
    target: impl Fn(&[u8]) -> bool + Send + 'static,
) {
    let end = setting("WAVEGAUGE_FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    let fresh = end.map(|_| SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs());
    let seed = setting("WAVEGAUGE_FUZZ_SEED").or(fresh).unwrap_or(0);
    let save = move |number: usize, input: &[u8]| {
        let path = format!("{}/fuzz-{name}-{seed}-{number}", env!("CARGO_TARGET_TMPDIR"));
        fs::write(&path, input).map(|()| path).unwrap()
    };
    let (current, (beat, beats)) = (Arc::new(Mutex::new((0, Vec::new()))), mpsc::sync_channel(1));
    let shown = current.clone();
    let worker = thread::spawn(move || {
        let (mut random, mut tried, mut accepted, mut findings) = (Random::new(seed), 0, 0, BTreeMap::new());
        while end.map_or(tried < rounds, |end| Instant::now() < end) {
            let input = make(&mut random);
            *shown.lock().unwrap() = (tried, input.clone());
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                let (is_accepted, peak) = memory::peak_of(|| target(&input));
                assert!(peak < MOST_BYTES, "it took {peak} bytes");
                is_accepted
            }));
            match outcome {
                Ok(is_accepted) => accepted += usize::from(is_accepted),
                Err(panic) => {
                    let said = panic.downcast_ref::<String>().map(|text| &**text).or(panic.downcast_ref().copied());
                    findings
                        .entry(said.unwrap_or("").replace(char::is_numeric, ""))
                        .or_insert_with(|| save(tried, &input));
                }
            }
            tried += 1;
            if tried % 64 == 1 || input.len() > 1 << 16 {
                let _ = beat.try_send(());
            }
        }
        println!("{name}, seed {seed}: {tried} inputs, {accepted} accepted");
        (accepted, findings)
    });
    loop {
        match beats.recv_timeout(HANG) {
            Ok(()) => {}
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                let (number, input) = &*current.lock().unwrap();
                panic!("{name} hangs on {}", save(*number, input));
            }
        }
    }
    let (accepted, findings) = worker.join().unwrap();
    assert!(findings.is_empty(), "{name}: {findings:#?}");
    assert!(accepted > 0, "{name} accepted no input");
}
