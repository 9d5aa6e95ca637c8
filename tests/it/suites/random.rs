//! The quick batch of random kernels. `docs/suites.md` has the command for a long one.

use std::fs;

use serde_json::Value;

use super::{failures, rows, simulated};
use crate::support::{Sandbox, TARGETS, has_llvm};

#[test]
fn random_kernels_agree_with_the_host_on_every_target() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.ok(&["generate", "random", "--kernels", "30"]);
    let run = sandbox.json(&["run", "random", "--llvm", "22", "--target", &TARGETS.join(",")]);
    assert_eq!(failures(&run), [""; 0]);
    assert_eq!(simulated(&run), 30 * TARGETS.len());
}

#[test]
fn random_kernels_notice_wrong_operations() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.ok(&["generate", "random", "--kernels", "10", "--seed", "100"]);
    for kind in 0..10 {
        let path = sandbox.path().join(format!("random/random_0_{kind}.cl"));
        let text = fs::read_to_string(&path).unwrap();
        fs::write(&path, text.replace(") + ", ") - ").replace(" ^ ", " | ").replace(" ^= ", " |= ")).unwrap();
    }
    let run = sandbox.json(&["run", "random", "--llvm", "22", "--target", "gfx1100"]);
    // A wrong operation in an index leaves the buffer.
    let is_caught = |status: &Value| status == "wrong-result" || status == "memory-fault";
    let noticed = rows(&run).iter().filter(|row| is_caught(&row["status"])).count();
    assert!(noticed >= 7, "{:?}", failures(&run));
}

#[test]
fn a_kernel_can_be_made_again_by_itself() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let read = |path: &str| fs::read(sandbox.path().join(path)).unwrap();
    sandbox.ok(&["generate", "many", "--seed", "1232", "--kernels", "3"]);
    sandbox.ok(&["generate", "one", "--seed", "1234", "--kernels", "1"]);
    for file in ["random_2_4.cl", "expected/random_1234.npy", "inputs.npy"] {
        assert_eq!(read(&format!("one/{file}")), read(&format!("many/{file}")), "{file}");
    }
    assert_ne!(read("many/expected/random_1233.npy"), read("many/expected/random_1234.npy"));
}

#[test]
fn a_folder_of_other_files_is_left_alone() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    let manifest = sandbox.write("mine/suite.toml", "name = 'mine'\n");
    assert!(sandbox.refused(&["generate", "mine"]).contains("mine holds other files"));
    assert_eq!(fs::read_to_string(manifest).unwrap(), "name = 'mine'\n");
}
