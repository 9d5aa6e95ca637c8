//! The modules import only what `docs/architecture.md` says that they may.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

#[test]
fn a_module_imports_only_from_the_rows_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Module ")).take_while(|line| !line.is_empty());
    let modules = |(row, line): (usize, &str)| {
        let names = line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2);
        names.map(|name| (name.to_owned(), row)).collect::<Vec<_>>()
    };
    let depths: BTreeMap<_, _> = rows.enumerate().flat_map(modules).collect();
    let import = Regex::new(r"(?-u)crate::(\w+|\{[\w\s,:]*\})").unwrap();
    for file in
        WalkDir::new(root.join("src")).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
    {
        let top = file.strip_prefix(root.join("src")).unwrap().iter().next().unwrap().to_str().unwrap();
        let module = top.trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        let depth = depths.get(module).unwrap_or_else(|| panic!("the table of layers lacks `{module}`"));
        for found in import.captures_iter(&fs::read_to_string(&file).unwrap()) {
            for name in found[1].trim_matches(['{', '}']).split(',').filter_map(|path| path.trim().split("::").next()) {
                let is_allowed = name == module || depths.get(name).is_none_or(|other| other > depth);
                assert!(is_allowed, "{} imports `{name}`", file.display());
            }
        }
    }
}
