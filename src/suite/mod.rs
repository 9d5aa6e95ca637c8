//! Kernels to measure: manifests, folders and single files.
