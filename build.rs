//! Tells Cargo about the folders that are built into the binary.

fn main() {
    for folder in ["migrations", "suites"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
