//! The built-in suites, random kernels, and the host runner that gives both their expected outputs.

mod expect;
mod random;
