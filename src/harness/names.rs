//! The names of entry points, as people write them.

use std::collections::{HashMap, HashSet};

use cpp_demangle::{DemangleOptions, Symbol};

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    let parsed = symbol.starts_with("_Z").then(|| Symbol::new(symbol).ok()).flatten();
    parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()).unwrap_or_else(|| symbol.to_owned())
}

/// A symbol's name without its parameters.
pub fn short(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_return_type().no_params())
}

/// A symbol's name with its parameters.
pub fn full(symbol: &str) -> String {
    demangle(symbol, DemangleOptions::new().no_return_type())
}

/// Whether `name` can mean this symbol.
pub fn means(name: &str, symbol: &str) -> bool {
    name == symbol || (symbol.starts_with("_Z") && (name == short(symbol) || name == full(symbol)))
}

/// Distinct names for the symbols of one file: short ones, with parameters only to tell overloads apart.
pub fn distinct(symbols: &[&str]) -> Vec<String> {
    let mut names: Vec<_> = symbols.iter().map(|symbol| short(symbol)).collect();
    let mut first_of = HashMap::new();
    let overloaded: HashSet<_> = (names.iter().zip(symbols))
        .filter(|&(name, symbol)| *first_of.entry(name).or_insert(symbol) != symbol)
        .map(|(name, _)| name.clone())
        .collect();
    let mut seen = HashMap::new();
    for (name, symbol) in names.iter_mut().zip(symbols) {
        if overloaded.contains(name) {
            *name = full(symbol);
        }
        // A fat binary can hold one template's instance from each of its source files.
        let count = seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            *name = format!("{name}#{count}");
        }
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_appear_only_for_overloads() {
        let names = distinct(&["_Z4fillPf", "_Z4fillPi", "_ZN2ns3sumIfEEvPT_", "plain", "plain"]);
        assert_eq!(names, ["fill(float*)", "fill(int*)", "ns::sum<float>", "plain", "plain#2"]);
        assert!(means("fill", "_Z4fillPf") && means("fill(float*)", "_Z4fillPf") && !means("fill(int*)", "_Z4fillPf"));
    }
}
