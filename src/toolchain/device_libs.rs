//! The ROCm device libraries, which define OpenCL's and HIP's built-in functions.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Result, ensure};

/// One installation of the libraries.
#[derive(Debug)]
pub struct DeviceLibs {
    /// The folder that holds `ocml.bc`.
    pub folder: PathBuf,
    opencl: OnceLock<String>,
}

impl DeviceLibs {
    /// The named installation, or else all that can be found, nearest to `llc` first.
    pub fn find(named: Option<&Path>, llc: &Path) -> Result<Vec<DeviceLibs>> {
        if let Some(named) = named {
            let found = DeviceLibs::under(named);
            ensure!(found.is_some(), "{} holds no ROCm device libraries (ocml.bc and its companions)", named.display());
            return Ok(found.into_iter().collect());
        }
        let real = llc.canonicalize().unwrap_or_else(|_| llc.to_owned());
        let variables = ["HIP_DEVICE_LIB_PATH", "ROCM_PATH", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
        let mut roots: Vec<PathBuf> = variables.map(PathBuf::from).collect();
        for tree in real.ancestors().skip(2).take(2) {
            roots.push(tree.to_owned());
            roots
                .extend(fs::read_dir(tree.join("lib/clang")).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
        roots.extend(
            ["/opt/rocm", "/usr/lib64", &format!("/usr/lib/{}-linux-gnu", env::consts::ARCH)].map(PathBuf::from),
        );
        let mut found = Vec::new();
        for libs in roots.iter().filter_map(|root| DeviceLibs::under(root)) {
            if !found.iter().any(|other: &DeviceLibs| other.folder == libs.folder) {
                found.push(libs);
            }
        }
        Ok(found)
    }

    fn under(root: &Path) -> Option<DeviceLibs> {
        let folders = ["", "amdgcn/bitcode", "lib/amdgcn/bitcode"].map(|place| root.join(place));
        let folder = folders.into_iter().find(|folder| folder.join("ocml.bc").is_file())?;
        Some(DeviceLibs { folder: folder.canonicalize().ok()?, opencl: OnceLock::new() })
    }

    /// Whether they were built for this GPU.
    pub fn supports(&self, target: &str) -> bool {
        self.folder.join(format!("oclc_isa_version_{}.bc", target.trim_start_matches("gfx"))).is_file()
    }

    /// The flags that make this version of clang link them.
    pub(super) fn flags(&self, clang: u32) -> Vec<String> {
        let mut flags = vec![format!("--rocm-device-lib-path={}", self.folder.display())];
        // Clang 21 made code object version 6 the default, which older libraries lack.
        if clang >= 21 && !self.folder.join("oclc_abi_version_600.bc").is_file() {
            flags.push("-mcode-object-version=5".into());
        }
        flags
    }

    /// A part that older libraries need, and that clang no longer links from version 20 on.
    pub(super) fn left_out_by(&self, clang: u32, flags: &[String]) -> Option<PathBuf> {
        let flushes =
            flags.iter().any(|flag| ["-cl-denorms-are-zero", "-fgpu-flush-denormals-to-zero"].contains(&&**flag));
        let file = self.folder.join(if flushes { "oclc_daz_opt_on.bc" } else { "oclc_daz_opt_off.bc" });
        (clang >= 20 && file.is_file()).then_some(file)
    }

    /// Whether the OpenCL library has this symbol. Bitcode keeps its names as plain bytes.
    pub(super) fn has_opencl_function(&self, symbol: &str) -> bool {
        let read =
            || String::from_utf8_lossy(&fs::read(self.folder.join("opencl.bc")).unwrap_or_default()).into_owned();
        self.opencl.get_or_init(read).contains(symbol)
    }
}
