//! `wavegauge.toml`: the flags that a team always passes. Its values become the flags' defaults.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgAction, Command, Parser};
use toml::de::DeValue;

use crate::suite::Root;
use crate::suite::toml_tree::{self, Document, Node, Table};

const FILE: &str = "wavegauge.toml";

/// Commands that compile. Others have flags of the same names that mean something else, such as `import --target`.
const COMPILING: [&str; 6] = ["run", "bench", "explain", "list", "backfill", "bisect"];
/// Flags that only those commands take from the top of the file.
const FOR_COMPILING: [&str; 3] = ["target", "kernel", "suites"];
/// Flags that must be typed to have their effect.
const NEVER: [&str; 4] = ["yes", "force", "help", "version"];

/// Parses the command line, with the defaults of the project file in the working directory if there is one.
pub fn parse<Cli: Parser>() -> Result<Cli> {
    Ok(Cli::from_arg_matches(&with_defaults(Cli::command())?.get_matches())?)
}

fn with_defaults(mut cli: Command) -> Result<Command> {
    let bytes = match Root::Disk(PathBuf::new()).read(FILE, 1 << 20) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(cli),
        read => read.with_context(|| format!("cannot read {FILE}"))?,
    };
    let document = Document::new(&bytes);
    document
        .read(|top| apply(top, &mut cli))
        .map_err(|mistake| anyhow!("{FILE}:{}: {}", document.line(mistake.offset), mistake.message))?;
    Ok(cli)
}

fn apply(top: Table<'_>, cli: &mut Command) -> toml_tree::Result<()> {
    let shared = |command: &Command| {
        let keys = keys_of(command)
            .into_iter()
            .filter(|key| COMPILING.contains(&command.get_name()) || !FOR_COMPILING.contains(&&**key));
        keys.collect::<Vec<_>>()
    };
    let sections = cli.get_subcommands().map(|command| command.get_name().to_owned());
    let mut known: Vec<_> =
        keys_of(cli).into_iter().chain(cli.get_subcommands().flat_map(shared)).chain(sections).collect();
    known.sort();
    known.dedup();
    top.only(&known.iter().map(String::as_str).collect::<Vec<_>>())?;
    set(cli, top, &keys_of(cli))?;
    for command in cli.get_subcommands_mut() {
        set(command, top, &shared(command))?;
        let name = command.get_name().to_owned();
        if let Some(section) = top.get(&name).filter(|node| node.value.get_ref().is_table()) {
            let (section, keys) = (section.table("a table")?, keys_of(command));
            section.only(&keys.iter().map(String::as_str).collect::<Vec<_>>())?;
            set(command, section, &keys)?;
        }
    }
    Ok(())
}

/// A flag's key is its long name. Of the positional arguments, only the suites can be set.
fn key_of(arg: &Arg) -> Option<&str> {
    arg.get_long().or(Some("suites").filter(|&id| arg.get_id() == id)).filter(|key| !NEVER.contains(key))
}

fn keys_of(command: &Command) -> Vec<String> {
    command.get_arguments().filter_map(key_of).map(str::to_owned).collect()
}

fn set(command: &mut Command, table: Table<'_>, keys: &[String]) -> toml_tree::Result<()> {
    for node in keys.iter().filter_map(|key| table.get(key)).filter(|node| !node.value.get_ref().is_table()) {
        let Some(arg) = command.get_arguments().find(|arg| key_of(arg) == Some(node.key)).cloned() else { continue };
        if node.items().len() != 1 && !matches!(arg.get_action(), ArgAction::Append) {
            return Err(node.must_be("one value"));
        }
        let values = node.items().map(|item| checked(item, &arg)).collect::<toml_tree::Result<Vec<_>>>()?;
        *command = std::mem::take(command)
            .mut_args(|it| if it.get_id() == arg.get_id() { it.required(false).default_values(&values) } else { it });
    }
    Ok(())
}

/// A value as the command line would spell it. The flag's own parser sees it now, while its line is known.
fn checked(node: Node<'_>, arg: &Arg) -> toml_tree::Result<&'static str> {
    let text = match node.value.get_ref() {
        _ if matches!(arg.get_action(), ArgAction::SetTrue) => node.boolean()?.to_string(),
        DeValue::Integer(_) | DeValue::Float(_) => node.number()?.float().to_string(),
        _ => node.text()?.to_owned(),
    };
    let alone =
        Command::new("").no_binary_name(true).arg(Arg::new("value").value_parser(arg.get_value_parser().clone()));
    match alone.try_get_matches_from(["--", &text]) {
        // Defaults live as long as the process.
        Ok(_) => Ok(text.leak()),
        Err(error) => {
            let reason = std::error::Error::source(&error).map_or_else(|| "see --help".into(), ToString::to_string);
            Err(node.mistake(format_args!("`{text}` is not a value for `{}`: {reason}", node.key)))
        }
    }
}
