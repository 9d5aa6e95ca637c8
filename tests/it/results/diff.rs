//! `diff`, on real compilers' code and on assembly with one edit.

use serde_json::json;

use super::faults::measured;
use super::rows::{Db, row};
use crate::support::{Sandbox, has_llvm};

fn edits(diff: &str) -> Vec<&str> {
    diff.lines().filter(|line| line.starts_with(['-', '+'])).collect()
}

#[test]
fn a_fold_shows_in_the_opcodes_and_the_code() {
    let Some(sandbox) = measured("cmpx_fold.ll", "gfx1030", &[14, 15]) else { return };
    let opcodes = &sandbox.json(&["diff", "v14", "v15", "clip_low"])[0]["opcodes"];
    for (opcode, base, head) in [("v_cmpx_gt_i32_e64", 0, 1), ("v_cmp_gt_i32_e32", 1, 0), ("s_and_saveexec_b32", 1, 0)]
    {
        assert!(opcodes.as_array().unwrap().contains(&json!({ "opcode": opcode, "base": base, "head": head })));
    }
    let text = sandbox.ok(&["diff", "v14", "v15", "cmpx_fold.ll/clip_low"]);
    assert!(
        text.contains("\n-  s_and_saveexec_b32 s3, vcc_lo\n+  v_cmpx_gt_i32_e64 s2, v1\n   s_cbranch_execz .L1\n"),
        "{text}"
    );
    assert!(sandbox.refused(&["diff", "v14", "v15", "clip"]).contains("the nearest is `cmpx_fold.ll/clip_low`"));
    assert!(sandbox.refused(&["diff", "v14", "v15", "*", "--target", "gfx900"]).contains("results for gfx1030"));
}

const CODE: &str = r#"
.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.text
.type f,@function
f:
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, g@rel32@lo+4
  s_addc_u32 s5, s5, g@rel32@hi+12
  v_mul_f32 v7, v0, v0
  v_mul_f32 v8, v1, v1
  v_sub_f32 v0, v7, v8
  s_cbranch_scc1 .Lnear
  s_sleep 1
.Lnear:
  s_cbranch_scc0 .Lfar
  s_cbranch_vccz .Lnear
  s_sleep 2
.Lfar:
  s_setpc_b64 s[4:5]
.Lend:
.size f, .Lend-f
.type g,@function
g:
  s_setpc_b64 s[30:31]
.size g, 4
"#;

#[test]
fn only_what_is_no_renaming_and_no_moved_address_is_a_change() {
    let Some(sandbox) = has_llvm(&[19]).then(Sandbox::new) else { return };
    let diff = |label: &str, code: String, more: &[&str]| {
        sandbox.write("k.s", code);
        sandbox.ok(&["run", "k.s", "--label", label]);
        sandbox.ok(&[&["diff", "base", label, "f"], more].concat())
    };
    assert!(diff("base", CODE.into(), &[]).contains("the code is the same"));
    let renamed = CODE.replace("v7", "v21").replace("v8", "v7");
    assert!(diff("renamed", renamed.clone(), &[]).contains("only registers were renamed, in 3 lines"));
    assert_eq!(edits(&diff("shown", renamed.clone(), &["--registers"])).len(), 6);
    // This moves both a branch's destination and the callee.
    let longer = diff("longer", renamed.replace("s_sleep 1", "s_sleep 1\ns_nop 0"), &["-U", "99"]);
    assert_eq!(edits(&longer), ["+  s_nop 0"]);
    assert!(longer.contains("s_add_u32 s4, s4, g@lo") && longer.contains("@@ -1,17 +1,18 @@"), "{longer}");

    let swapped = diff("swapped", CODE.replace("v0, v7, v8", "v0, v8, v7"), &[]);
    assert_eq!(edits(&swapped), ["-  v_sub_f32_e32 v0, v7, v8", "+  v_sub_f32_e32 v0, v8, v7"]);
    let argument = diff("argument", CODE.replace("v8, v1, v1", "v8, v2, v1"), &[]);
    assert_eq!(edits(&argument), ["-  v_mul_f32_e32 v8, v1, v1", "+  v_mul_f32_e32 v8, v2, v1"]);
    let elsewhere = diff("elsewhere", CODE.replace("scc1 .Lnear", "scc1 .Lfar"), &[]);
    assert_eq!(edits(&elsewhere), ["-  s_cbranch_scc1 .L1", "+  s_cbranch_scc1 .L2"]);
}

#[test]
fn a_side_with_no_code_is_named_with_the_reason() {
    let Some(sandbox) = measured("bf16_scale.ll", "gfx900", &[15, 16]) else { return };
    let error = sandbox.refused(&["diff", "v15", "v16", "*"]);
    assert!(error.contains("in the base: it has no code (compiler-crash"), "{error}");
    let db = Db::new();
    db.record("imported", vec![row("k", &[])]);
    assert!(db.folder.refused(&["diff", "imported", "imported", "k"]).contains("its code is not stored"));
}
