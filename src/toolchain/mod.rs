//! Compilers: finding them and running them.
