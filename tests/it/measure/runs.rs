//! The cache, shards, measuring again, and interruption.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;
use crate::support::has_llvm;

#[test]
fn a_rebuilt_compiler_or_an_edited_header_is_never_hidden_by_the_cache() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "#include \"body.h\"\nkernel void k(global float *p) { BODY; }");
    sandbox.write("body.h", "#define BODY p[0] = p[1] * p[2]");
    wrap(&sandbox, "build", "llc", 22, ":");
    let measure = || row(&sandbox, "k.cl --llvm build --target gfx900");
    let first = measure();
    assert_eq!(measure(), first);
    wrap(&sandbox, "build", "llc", 22, "set -- -amdgpu-waitcnt-forcezero \"$@\"");
    let rebuilt = measure();
    assert!(rebuilt["metrics"]["waitcnts"].as_u64() > first["metrics"]["waitcnts"].as_u64());
    sandbox.write("body.h", "#define BODY p[0] = p[1] / p[2]");
    let edited = measure();
    assert!(edited["metrics"]["valu"].as_u64() > rebuilt["metrics"]["valu"].as_u64());
    assert!(rebuilt["source"] == first["source"] && edited["source"] != first["source"]);
}

#[test]
fn merged_shards_equal_the_whole_run_and_a_missing_one_fails_the_gate() {
    if !has_llvm(&[19]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll", "phi_constant.ll", "omod_kill_flag.ll", "triton/rownorm.gfx942.hsaco"]);
    let args = ". --llvm 19 --target gfx900,gfx1030";
    let whole = rows(&sandbox, &format!("{args} --label whole"));
    let parts = [1, 2, 3].map(|k| rows(&sandbox, &format!("{args} --label parts --shard {k}/3 --db {k}.db")).len());
    assert_eq!(parts, [3, 2, 2]);
    sandbox.ok(&words("merge 3.db 1.db"));
    assert_ne!(sandbox.run(&words("gate whole parts")).code, Some(0));
    sandbox.ok(&words("merge 2.db 1.db"));
    assert_eq!(sandbox.json(&words("show parts"))["results"], Value::from(whole));
    sandbox.ok(&words("gate whole parts"));

    assert!(rows(&sandbox, "cmpx_fold.ll --llvm 19 --target gfx900 --shard 2/2").is_empty());
    assert_has(&sandbox.refused(&words("run --shard 0/2")), &["K from 1 to N"]);
}

#[test]
fn stored_code_is_measured_again_with_no_compiler_and_no_source() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["udiv/suite.toml", "udiv/udiv.ll", "udiv/in.npy", "udiv/out.npy"]);
    let before = rows(&sandbox, "suite.toml --llvm 22 --target gfx1030 --label old");
    shell(&sandbox, "rm suite.toml udiv.ll in.npy out.npy");
    assert_eq!(sandbox.json(&["remeasure"])["remeasured"], serde_json::json!([]));
    assert_eq!(sandbox.json(&words("remeasure --all"))["remeasured"], serde_json::json!([1]));
    assert_eq!(sandbox.json(&words("show old"))["results"], Value::from(before));
}

#[test]
fn an_interrupt_ends_the_compilers_and_leaves_nothing_behind() {
    if !has_llvm(&[22]) || !cfg!(target_os = "linux") {
        return;
    }
    let until = |what: &str, done: &dyn Fn() -> bool| {
        let start = Instant::now();
        while !done() {
            assert!(start.elapsed() < Duration::from_secs(60), "{what}");
            std::thread::sleep(Duration::from_millis(10));
        }
    };
    for signal in [libc::SIGINT, libc::SIGTERM] {
        let sandbox = with_cases(&["cmpx_fold.ll"]);
        wrap(&sandbox, "slow", "llc", 22, "sleep 600 & echo $! > draft; mv draft pid; wait");
        let (temporary, pid) = (sandbox.path().join("tmp"), sandbox.path().join("pid"));
        fs::create_dir(&temporary).unwrap();
        let mut command = sandbox.command(&words("run cmpx_fold.ll --llvm slow --target gfx900 --label cut"));
        // SAFETY: `signal` may be called between fork and exec. A background job starts with SIGINT ignored.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, move || {
                libc::signal(signal, libc::SIG_DFL);
                Ok(())
            })
        };
        let mut child = command.env("TMPDIR", &temporary).stdout(Stdio::null()).spawn().unwrap();
        until("the compiler never started", &|| pid.exists());
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 1);
        shell(&sandbox, &format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        let status = format!("/proc/{}/status", fs::read_to_string(pid).unwrap().trim());
        until("the compiler lives on", &|| fs::read_to_string(&status).map_or(true, |text| text.contains("zombie")));
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
        assert_ne!(sandbox.run(&words("show cut")).code, Some(0));
    }
}
