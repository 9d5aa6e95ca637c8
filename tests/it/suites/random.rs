//! The quick batch of random kernels. `docs/suites.md` has the command for a long one.

use std::fs;

use crate::support::{Sandbox, has_llvm};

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
