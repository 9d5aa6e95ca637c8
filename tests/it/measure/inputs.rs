//! Code in each form that comes after source, folders of it, and files that are not what they claim.

use super::*;
use crate::support::has_llvm;

#[test]
fn every_form_of_one_kernel_has_the_same_figures() {
    if !has_llvm(&[13, 19, 22]) || tool("ld.lld-22").is_none() {
        return;
    }
    for major in [13, 19, 22] {
        let sandbox = with_cases(&["cmpx_fold.ll"]);
        let llc = format!("llc-{major} -mcpu=gfx1030 cmpx_fold.ll");
        shell(&sandbox, &format!("llvm-as-{major} cmpx_fold.ll -o k.bc && {llc} -o k.s && {llc} -filetype=obj -o k.o"));
        shell(&sandbox, &format!("{llc} -stop-after=finalize-isel -o k.mir && ld.lld-22 -shared k.o -o k.hsaco"));
        shell(&sandbox, "cp k.s k.amdgcn && cp k.hsaco K.CO");
        let rows = rows(&sandbox, &format!(". --llvm {major} --target gfx1030"));
        assert_eq!(rows.len(), 8);
        for row in &rows {
            assert!(row["kernel"].as_str().unwrap().ends_with(":clip_low") && row["status"] == "ok", "{row:#}");
            assert_eq!(row["metrics"], rows[0]["metrics"], "{} on {major}", row["kernel"]);
        }
    }
}

#[test]
fn machine_ir_from_late_in_the_pipeline_needs_its_place() {
    if !has_llvm(&[19]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    shell(&sandbox, "llc-19 -mcpu=gfx900 cmpx_fold.ll -stop-before=si-insert-waitcnts -o late.mir");
    assert_fails(&row(&sandbox, "late.mir --llvm 19"), "compile-error", &["-start-after"]);
    let placed = row(&sandbox, "late.mir --llvm 19 --llc-arg -start-before=si-insert-waitcnts");
    assert_eq!(placed["code"], row(&sandbox, "cmpx_fold.ll --llvm 19 --target gfx900")["code"]);
}

#[test]
fn tritons_files_bring_their_own_targets() {
    if !has_llvm(&[22]) {
        return;
    }
    let rows: Vec<Value> =
        serde_json::from_value(Sandbox::new().json(&["run", &case("triton"), "--llvm", "22"])["results"].take())
            .unwrap();
    assert_eq!(rows.len(), 9);
    for of_a_kernel in rows.chunks(3) {
        let [assembly, object, ir] = of_a_kernel else { unreachable!() };
        assert!(of_a_kernel.iter().all(|row| row["file"].as_str().unwrap().contains(row["target"].as_str().unwrap())));
        assert!(object["metrics"]["instructions"].as_u64().unwrap() > 200);
        assert_eq!(assembly["metrics"], object["metrics"]);
        assert_eq!(ir["status"], if ir["target"] == "gfx950" { "compile-error" } else { "ok" });
    }
}

#[test]
fn namesakes_stay_apart_and_list_gives_the_names_that_run_does() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    for (file, case_name) in [("code/a/k.ll", "tail_store.ll"), ("code/b/k.ll", "tail_store_function.ll")] {
        sandbox.write(file, fs::read(case(case_name)).unwrap());
    }
    sandbox.write("code/.hidden/k.ll", "");
    let names = ["a/k.ll:route", "b/k.ll:route"];
    assert_eq!(fields(&rows(&sandbox, "code --target gfx900"), &["kernel"]), names);
    assert_eq!(
        fields(sandbox.json(&words("list code"))["suites"][0]["kernels"].as_array().unwrap(), &["kernel"]),
        names
    );
    assert_eq!(fields(&rows(&sandbox, "code/a/k.ll code/b/k.ll --target gfx900"), &["suite"]), ["a/k.ll", "b/k.ll"]);
    assert_eq!(row(&sandbox, "code --target gfx900 -k b/*")["kernel"], names[1]);
}

#[test]
fn list_shows_built_in_suites_with_no_compiler_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let output = sandbox.command(&words("list micro --format json")).env("PATH", "").output().unwrap();
    let listed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let manifest = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/suites/micro/suite.toml")).unwrap();
    assert_eq!(listed["suites"][0]["kernels"].as_array().unwrap().len(), manifest.matches("[[kernel]]").count());
    assert_eq!(fs::read_dir(sandbox.path()).unwrap().count(), 0);
}

#[test]
fn text_is_read_as_editors_save_it() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    sandbox.write("scale.cl", SCALE);
    shell(&sandbox, "llc-22 -mcpu=gfx900 cmpx_fold.ll -o fold.s");
    for name in ["cmpx_fold.ll", "scale.cl", "fold.s"] {
        let clean = fs::read_to_string(sandbox.path().join(name)).unwrap();
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        sandbox.write(&format!("forms/-clean $x {name}"), clean);
        sandbox.write(
            &format!("forms/utf16 {name}"),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        );
        sandbox.write(&format!("forms/windows {name}"), windows);
    }
    let rows = rows(&sandbox, "forms --llvm 22 --target gfx900");
    for (at, row) in rows.iter().enumerate() {
        if row["file"] == "utf16 scale.cl" {
            assert_fails(row, "compile-error", &["UTF-16"]);
        } else {
            assert!(row["status"] == "ok" && row["code"] == rows[at % 3]["code"], "{row:#}");
        }
    }
    assert_eq!(rows.len(), 9);
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_nothing_is_stored() {
    if !has_llvm(&[22]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("cut.hsaco", &fs::read(case("triton/rownorm.gfx942.hsaco")).unwrap()[..900]);
    sandbox.write("text.o", "not an object");
    sandbox.write("notes.txt", "");
    sandbox.write("empty.ll", "");
    sandbox.write("bare.s", "s_endpgm\n");
    sandbox.write("hollow/readme", "");
    fs::File::create(sandbox.path().join("huge.ll")).unwrap().set_len((256 << 20) + 1).unwrap();
    shell(&sandbox, "mkfifo pipe.ll && cp /bin/sh host");
    for (name, cause) in [
        ("absent.ll", "No such file"),
        ("cut.hsaco", "ELF"),
        ("text.o", "neither an ELF file"),
        ("notes.txt", ".hsaco"),
        ("empty.ll", "no functions"),
        ("bare.s", "--target"),
        ("hollow", "holds no suite.toml"),
        ("huge.ll", "256 MiB"),
        ("pipe.ll", "not a regular file"),
        ("host", "no HIP kernels"),
    ] {
        assert_has(&sandbox.refused(&["run", name, "--label", "lost"]), &[name, cause]);
    }
    assert_ne!(sandbox.run(&words("show lost")).code, Some(0));
}
