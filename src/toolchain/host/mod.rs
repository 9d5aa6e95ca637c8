//! Runs kernels on the host, to make their expected outputs.
