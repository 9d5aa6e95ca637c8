//! Help, completions, colour and the project file.

use super::*;
use crate::support::has_llvm;

fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.ok(&["--help"]);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(str::to_owned).collect()
}

#[test]
fn every_command_has_an_example_whose_flags_exist() {
    let sandbox = Sandbox::new();
    let commands = commands(&sandbox);
    assert!(commands.len() > 10);
    for command in commands {
        let help = sandbox.ok(&[&command, "--help"]);
        let (options, examples) = help.split_once("\nExample").unwrap_or_else(|| panic!("{command} has no example"));
        let own = examples.lines().filter_map(|line| line.trim().strip_prefix(&format!("wavegauge {command} ")));
        let flags = own.flat_map(|line| {
            line.split("  ").next().unwrap().split([' ', '=']).take_while(|word| !["&&", "|"].contains(word))
        });
        flags.filter(|word| word.starts_with("--")).for_each(|flag| assert_has(options, &[flag]));
    }
}

#[test]
fn bash_completes_a_flag() {
    let sandbox = Sandbox::new();
    sandbox.write("script", sandbox.ok(&words("completions bash")));
    let ask = "COMP_WORDS=(wavegauge run --sha); COMP_CWORD=2; _wavegauge wavegauge --sha run; echo ${COMPREPLY[@]}";
    assert_eq!(shell(&sandbox, &format!("bash -c '. ./script; {ask}'")), "--shard\n");
}

#[test]
fn colour_and_progress_are_for_terminals_only() {
    if !has_llvm(&[22]) || tool("script").is_none() || !cfg!(target_os = "linux") {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    let bench = "bench cmpx_fold.ll --head 22 --target gfx900 --head-llc-arg=-O0";
    let piped = sandbox.exits(0, &words(bench));
    assert!(piped.stderr.is_empty() && !piped.stdout.contains('\x1b'), "{piped:?}");
    let binary = env!("CARGO_BIN_EXE_wavegauge");
    let on_terminal =
        |setting| shell(&sandbox, &format!("TERM=xterm {setting} script -qec \"'{binary}' {bench}\" /dev/null"));
    assert_has(&on_terminal("NO_COLOR="), &["\x1b[31m", "Compiling"]);
    assert!(!regex::Regex::new("\x1b\\[[0-9;]*m").unwrap().is_match(&on_terminal("NO_COLOR=1")));
}

#[test]
fn the_project_file_gives_defaults_that_flags_replace() {
    if !has_llvm(&[19, 22]) {
        return;
    }
    let sandbox = with_cases(&["cmpx_fold.ll"]);
    let project =
        "db = 'team.db'\nsuites = ['cmpx_fold.ll']\ntarget = ['gfx900', 'gfx90a']\njobs = 1\n[run]\nllvm = 19\n";
    sandbox.write("wavegauge.toml", project);
    let run = sandbox.json(&["run"]);
    assert!(run["run"]["compiler"].as_str().unwrap().starts_with("19."));
    assert_eq!(fields(run["results"].as_array().unwrap(), &["target"]), ["gfx900", "gfx90a"]);
    assert_eq!(row(&sandbox, "--llvm 22 --target gfx1030 --label one")["target"], "gfx1030");
    assert_has(&sandbox.ok(&words("show one")), &["clip_low"]);
    assert!(sandbox.path().join("team.db").exists() && !sandbox.path().join("wavegauge.db").exists());
}

#[test]
fn a_mistake_in_the_project_file_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    for (text, parts) in [
        ("\ntraget = 'gfx900'", ["wavegauge.toml:2", "did you mean `target`"]),
        ("[run]\n\njobs = 0", ["wavegauge.toml:3", "1 to 1024"]),
        ("[prune]\nyes = true", ["wavegauge.toml:2", "unknown key `yes`"]),
    ] {
        sandbox.write("wavegauge.toml", text);
        assert_has(&sandbox.refused(&["list"]), &parts);
    }
}
