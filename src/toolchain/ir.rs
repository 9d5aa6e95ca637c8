//! The outline of a module of textual IR: its functions, who refers to whom, and its target.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::failure::pattern;

/// Calling conventions of functions that the hardware starts.
const ENTRY_CONVENTIONS: [&str; 9] = [
    "amdgpu_kernel",
    "spir_kernel",
    "amdgpu_ps",
    "amdgpu_vs",
    "amdgpu_gs",
    "amdgpu_cs",
    "amdgpu_hs",
    "amdgpu_es",
    "amdgpu_ls",
];

/// Newer versions of Clang emit each OpenCL kernel's body a second time, as a function with this prefix.
const KERNEL_TWIN: &str = "__clang_ocl_kern_imp_";

/// A body that suits any function. `unreachable` would give no code, and its symbol would fall on the next one's.
const STAND_IN: &str = "  br label %stand.in\nstand.in:\n  br label %stand.in\n";

/// A module, as far as its lines show. It need not be valid: a file that fails to parse still has names.
#[derive(Debug, Default)]
pub struct Ir {
    text: String,
    functions: Vec<Function>,
    declared: Vec<String>,
}

#[derive(Debug)]
struct Function {
    name: String,
    is_entry: bool,
    is_local: bool,
    /// Whether a variable, an alias or metadata names it.
    is_pinned: bool,
    /// All its lines.
    whole: Range<usize>,
    /// The lines between its braces.
    body: Range<usize>,
    /// The functions that its body names, itself or through variables and aliases.
    uses: Vec<usize>,
}

impl Ir {
    /// Outlines a module.
    pub fn new(text: String) -> Ir {
        let (mut functions, mut declared) = (Vec::new(), Vec::new());
        // What each variable or alias names. All that metadata names stands under the empty name.
        let mut variables: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut open: Option<Function> = None;
        let mut offset = 0;
        for line in text.split_inclusive('\n') {
            let (start, code) = (offset, line.trim());
            offset += line.len();
            if let Some(header) = code.strip_prefix("define ") {
                functions.extend(open.take());
                let Some(name) = globals(header).next() else { continue };
                let has = |words: &[&str]| {
                    header.split(' ').take_while(|word| !word.starts_with('@')).any(|word| words.contains(&word))
                };
                open = Some(Function {
                    name: name.into(),
                    is_entry: has(&ENTRY_CONVENTIONS),
                    is_local: has(&["internal", "private", "available_externally"]),
                    is_pinned: false,
                    whole: start..start,
                    body: 0..0,
                    uses: Vec::new(),
                });
            } else if let Some(header) = code.strip_prefix("declare ") {
                declared.extend(globals(header).next().filter(|name| !name.starts_with("llvm.")).map(str::to_owned));
            } else if open.is_none() && !code.starts_with(';') {
                let mut names = globals(code);
                let owner = if code.starts_with('@') { names.next() } else { None };
                variables.entry(owner.unwrap_or_default()).or_default().extend(names);
            }
            let Some(function) = &mut open else { continue };
            if function.body.start == 0 && code.split(';').next().is_some_and(|code| code.trim_end().ends_with('{')) {
                function.body = offset..offset;
            } else if function.body.start > 0 && code.starts_with('}') {
                (function.body.end, function.whole.end) = (start, offset);
                functions.extend(open.take());
            }
        }
        functions.extend(open);
        let index: HashMap<_, _> =
            functions.iter().enumerate().map(|(at, function)| (function.name.clone(), at)).collect();
        for &at in variables.values().flatten().filter_map(|&name| index.get(name)) {
            functions[at].is_pinned = true;
        }
        for function in &mut functions {
            let code = text[function.body.clone()].lines().filter_map(|line| line.split(';').next());
            let (mut pending, mut seen): (Vec<_>, _) = (code.flat_map(globals).collect(), HashSet::new());
            while let Some(name) = pending.pop() {
                if !name.is_empty() && seen.insert(name) {
                    function.uses.extend(index.get(name));
                    pending.extend(variables.get(name).into_iter().flatten());
                }
            }
        }
        Ir { text, functions, declared }
    }

    /// The module's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Functions that are declared but not defined, other than intrinsics.
    pub fn declared(&self) -> &[String] {
        &self.declared
    }

    /// The functions that it defines.
    pub fn functions(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().map(|function| function.name.as_str())
    }

    /// Each function's name, and the lines between its braces.
    pub fn bodies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.functions.iter().map(|function| (function.name.as_str(), &self.text[function.body.clone()]))
    }

    /// The functions that get a row: kernels, shaders, and visible functions that nothing else uses.
    pub fn entries(&self) -> Vec<&str> {
        let others =
            self.functions.iter().enumerate().flat_map(|(at, user)| user.uses.iter().filter(move |&&used| used != at));
        let used: BTreeSet<_> = others.collect();
        let rows =
            self.functions.iter().enumerate().filter(|(at, it)| it.is_entry || !(it.is_local || used.contains(at)));
        rows.map(|(_, function)| function.name.as_str()).filter(|name| !name.starts_with(KERNEL_TWIN)).collect()
    }

    /// The named functions, and all that they can reach.
    pub fn reachable<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> BTreeSet<&str> {
        let names: BTreeSet<_> = names.into_iter().collect();
        let named = (0..self.functions.len()).filter(|&at| names.contains(&*self.functions[at].name));
        self.walk(named.collect(), |at| &self.functions[at].uses)
    }

    /// The named function, and all that can reach it.
    pub fn reaching(&self, name: &str) -> BTreeSet<&str> {
        let mut users = vec![Vec::new(); self.functions.len()];
        for (at, function) in self.functions.iter().enumerate() {
            function.uses.iter().for_each(|&used| users[used].push(at));
        }
        self.walk(Vec::from_iter(self.functions.iter().position(|function| function.name == name)), |at| &users[at])
    }

    /// The names of the `pending` functions, and of all that `edges` lead to from them.
    fn walk<'e>(&self, mut pending: Vec<usize>, edges: impl Fn(usize) -> &'e [usize]) -> BTreeSet<&str> {
        let mut reached = BTreeSet::new();
        while let Some(at) = pending.pop() {
            if reached.insert(self.functions[at].name.as_str()) {
                pending.extend(edges(at));
            }
        }
        reached
    }

    /// The module with only these functions and what they reach. One that something still names gets a stand-in.
    pub fn only<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> String {
        let kept = self.reachable(names);
        let (mut text, mut copied) = (String::new(), 0);
        for function in self.functions.iter().filter(|it| !kept.contains(&*it.name) && !it.body.is_empty()) {
            // Unnamed functions must stay numbered without a gap.
            let stays = function.is_pinned || function.name.parse::<u32>().is_ok();
            let (cut, replacement) = if stays { (&function.body, STAND_IN) } else { (&function.whole, "") };
            text.extend([&self.text[copied..cut.start], replacement]);
            copied = cut.end;
        }
        text.push_str(&self.text[copied..]);
        // These directives count uses, and some are gone now.
        text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("uselistorder")).collect()
    }

    /// The module's target triple.
    pub fn triple(&self) -> Option<&str> {
        let line = self.text.lines().find(|line| line.trim_start().starts_with("target triple"))?;
        line.split('"').nth(1).filter(|triple| !triple.is_empty() && !triple.starts_with("unknown"))
    }

    /// Whether it has graphics shaders, which the HSA ABI does not allow.
    pub fn has_shaders(&self) -> bool {
        let mut headers = self.text.lines().filter(|line| line.trim_start().starts_with("define "));
        headers.any(|header| header.split(' ').any(|word| ENTRY_CONVENTIONS[2..].contains(&word)))
    }

    /// The processors that `"target-cpu"` attributes name. They override llc's `-mcpu`.
    pub fn processors(&self) -> BTreeSet<&str> {
        let values = self.text.split("\"target-cpu\"=\"").skip(1);
        values.filter_map(|rest| rest.split('"').next()).filter(|name| !name.is_empty()).collect()
    }

    /// The processor that a test's `RUN:` line names.
    pub fn run_line_processor(&self) -> Option<&str> {
        self.run_line()?.split("-mcpu=").nth(1)?.split_whitespace().next()
    }

    /// The first command of one of LLVM's own tests.
    pub fn run_line(&self) -> Option<&str> {
        self.text.lines().find_map(|line| line.split_once("RUN:")).map(|(_, command)| command)
    }

    /// The module with its functions set to another processor, and without the features of the old one.
    pub fn retargeted(&self, target: &str) -> Ir {
        static CPU: LazyLock<Regex> = LazyLock::new(|| pattern(r#""target-cpu"="[^"]*""#));
        static FEATURES: LazyLock<Regex> = LazyLock::new(|| pattern(r#""target-features"="[^"]*""#));
        let text = CPU.replace_all(&self.text, format!(r#""target-cpu"="{target}""#));
        Ir::new(FEATURES.replace_all(&text, r#""target-features"="""#).into_owned())
    }
}

/// The global names in a line.
fn globals(line: &str) -> impl Iterator<Item = &str> {
    line.match_indices('@').filter_map(|(at, _)| match line[at + 1..].strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => line[at + 1..].split(|c: char| !c.is_ascii_alphanumeric() && !"-$._".contains(c)).next(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Ir;

    const MODULE: &str = r#"
declare void @llvm.trap()
declare void @outside()
define internal void @leaf() {
  ret void
}
define { i32, i32 } @"odd name"(i32 %x)
{
  ; @first is only mentioned
  ret { i32, i32 } undef
}
define amdgpu_kernel void @first() #0 { ; a comment
  call void @leaf()
  ret void
}
@table = constant [1 x ptr] [ptr @dead]
define internal void @dead() {
  ret void
}
"#;

    #[test]
    fn entries_are_kernels_and_visible_uncalled_functions() {
        let ir = Ir::new(MODULE.into());
        assert_eq!(ir.entries(), ["odd name", "first"]);
        assert_eq!(ir.declared(), ["outside"]);
        assert_eq!(Vec::from_iter(ir.reachable(["first"])), ["first", "leaf"]);
        assert_eq!(Vec::from_iter(ir.reachable(["odd name"])), ["odd name"]);
    }

    #[test]
    fn only_drops_what_nothing_names_and_follows_tables() {
        let rest = Ir::new(Ir::new(MODULE.into()).only(["first"]));
        assert_eq!(Vec::from_iter(rest.functions()), ["leaf", "first", "dead"]);
        assert_eq!(rest.bodies().last().unwrap().1, super::STAND_IN);
        let indirect = Ir::new(MODULE.replace("call void @leaf()", "%f = load ptr, ptr @table"));
        assert_eq!(Vec::from_iter(indirect.reachable(["first"])), ["dead", "first"]);
    }

    proptest! {
        #[test]
        fn any_jumble_of_lines_has_an_outline(picks in prop::collection::vec((0..20usize, 0..60usize), 0..30)) {
            let lines: Vec<_> = MODULE.lines().collect();
            let cut = |&(line, length): &(usize, usize)| lines[line % lines.len()].chars().take(length).collect::<String>() + "\n";
            let ir = Ir::new(picks.iter().map(cut).collect());
            let rest = Ir::new(ir.only([]));
            prop_assert!(rest.functions().all(|name| ir.functions().any(|other| other == name)));
        }
    }
}
