//! Lets a new clang use device libraries that an older one built.
//!
//! Newer versions leave address space 0 out of mangled names, so `vload4` of a generic pointer is `_Z6vload4mPKf` to
//! the caller and `_Z6vload4mPU3AS0Kf` in the library. A function of the one name that calls the other joins them.

use std::fmt::Write;

use super::ir::Ir;

/// A module that defines each function which `caller` declares and the libraries have only under its old name.
pub fn module(caller: &Ir, is_defined: impl Fn(&str) -> bool) -> Option<String> {
    let mut text = String::new();
    for line in caller.text().lines().filter_map(|line| line.strip_prefix("declare ")) {
        let Some((result, name, parameters)) = declaration(line) else { continue };
        let Some(old) = old_name(name).filter(|old| is_defined(old) && !is_defined(name)) else { continue };
        let named: Vec<_> = parameters.split(", ").enumerate().map(|(at, kind)| format!("{kind} %a{at}")).collect();
        let (named, value) = (named.join(", "), if result == "void" { "" } else { "%r" });
        let assignment = if value.is_empty() { "" } else { "%r =" };
        let _ = writeln!(
            text,
            "declare {result} @{old}({parameters})\n\
             define {result} @{name}({named}) alwaysinline {{\n  {assignment} call {result} @{old}({named})\n  \
             ret {result} {value}\n}}"
        );
    }
    (!text.is_empty()).then_some(text)
}

/// The result type, name and parameters of a declaration.
fn declaration(line: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = line.split_once(" @")?;
    let result = &before[before.find('<').or(before.rfind(' ').map(|space| space + 1)).unwrap_or(0)..];
    let (name, rest) = rest.split_once('(')?;
    Some((result, name, rest.rsplit_once(')')?.0))
}

fn old_name(symbol: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_Z")?;
    let digits = rest.find(|c: char| !c.is_ascii_digit())?;
    let (name, parameters) = symbol.split_at_checked(2 + digits + rest[..digits].parse::<u16>().ok()? as usize)?;
    let old = parameters.replace('P', "PU3AS0").replace("U3AS0U3AS", "U3AS");
    (old != parameters).then(|| format!("{name}{old}"))
}

#[cfg(test)]
mod tests {
    use super::old_name;

    #[test]
    fn only_generic_pointers_are_renamed() {
        assert_eq!(old_name("_Z6vload4mPKf").unwrap(), "_Z6vload4mPU3AS0Kf");
        assert_eq!(old_name("_Z6vload4mPU3AS1Kf"), None);
        assert_eq!(old_name("_Z3Powff"), None);
    }
}
