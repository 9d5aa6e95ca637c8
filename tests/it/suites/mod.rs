//! The built-in suites, random kernels, and the host runner that gives both their expected outputs.

mod builtin;
mod expect;
mod random;

use serde_json::Value;

fn rows(run: &Value) -> &[Value] {
    run["results"].as_array().unwrap()
}

/// The rows that are not `ok`, each as `kernel target status`. Their messages are printed.
fn failures(run: &Value) -> Vec<String> {
    let describe = |row: &Value| {
        let text = ["kernel", "target", "status"].map(|key| row[key].as_str().unwrap()).join(" ");
        eprintln!("{text}: {}", row["message"]);
        text
    };
    rows(run).iter().filter(|row| row["status"] != "ok").map(describe).collect()
}

/// How many rows ran to their end in the simulator.
fn simulated(run: &Value) -> usize {
    rows(run).iter().filter(|row| row["metrics"]["cycles"].is_number()).count()
}
