//! Reads a TOML document so that every mistake can be named with its line.

use std::borrow::Cow;
use std::fmt::Display;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::number::Number;

/// What is wrong, and at which byte of the document.
#[derive(Debug)]
pub struct Mistake {
    pub offset: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Mistake>;

/// The text of a TOML file.
pub struct Document<'b> {
    text: Cow<'b, str>,
    is_malformed: bool,
    line_ends: Vec<usize>,
}

impl<'b> Document<'b> {
    pub fn new(bytes: &'b [u8]) -> Self {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Document { text, is_malformed, line_ends }
    }

    /// The number of the line that holds this byte.
    pub fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    /// Parses it, and hands its top table to `reader`.
    pub fn read<T>(&self, reader: impl FnOnce(Table<'_>) -> Result<T>) -> Result<T> {
        if let Some(offset) = self.text.find(|c| c == '\0' || (self.is_malformed && c == char::REPLACEMENT_CHARACTER)) {
            return Err(Mistake { offset, message: "this is not UTF-8 text; save the file as UTF-8".into() });
        }
        let table = DeTable::parse(&self.text).map_err(|error| Mistake {
            offset: error.span().map_or(0, |span| span.start),
            message: format!("this is not valid TOML: {}", error.message()),
        })?;
        reader(
            Node { key: "", value: &Spanned::new(table.span(), DeValue::Table(table.into_inner())) }
                .table("a table")?,
        )
    }
}

/// A value, with the key under which it stands.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub key: &'a str,
    pub value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Node<'a> {
    pub fn offset(self) -> usize {
        self.value.span().start
    }

    pub fn mistake(self, message: impl Display) -> Mistake {
        Mistake { offset: self.offset(), message: message.to_string() }
    }

    pub fn must_be(self, wanted: impl Display) -> Mistake {
        self.mistake(format_args!("`{}` must be {wanted}", self.key))
    }

    fn wrong_type(self, wanted: &str) -> Mistake {
        self.must_be(format_args!("{wanted}, but this is of type {}", self.value.get_ref().type_str()))
    }

    pub fn text(self) -> Result<&'a str> {
        match self.value.get_ref().as_str() {
            Some("") => Err(self.must_be("a string that is not empty")),
            Some(text) => Ok(text),
            None => Err(self.wrong_type("a string")),
        }
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.wrong_type("true or false"))
    }

    pub fn number(self) -> Result<Number> {
        let number = match self.value.get_ref() {
            DeValue::Integer(digits) => i128::from_str_radix(digits.as_str(), digits.radix()).ok().map(Number::Integer),
            DeValue::Float(digits) => digits.as_str().parse().ok().map(Number::Float),
            _ => return Err(self.wrong_type("a number")),
        };
        number.ok_or_else(|| self.must_be("a number of at most 64 bits"))
    }

    pub fn whole(self, least: u64, most: u64) -> Result<u64> {
        match self.number()? {
            Number::Integer(value) if (least.into()..=most.into()).contains(&value) => Ok(value as u64),
            _ => Err(self.must_be(format_args!("a whole number from {least} to {most}"))),
        }
    }

    /// The items of an array. A lone value counts as an array of one.
    pub fn items(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        let items = self.value.get_ref().as_array().map_or(std::slice::from_ref(self.value), |array| &array[..]);
        items.iter().map(move |value| Node { key: self.key, value })
    }

    pub fn table(self, example: &str) -> Result<Table<'a>> {
        let entries = self.value.get_ref().as_table().ok_or_else(|| self.wrong_type(example))?;
        Ok(Table { node: self, entries })
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub node: Node<'a>,
    entries: &'a DeTable<'a>,
}

impl<'a> Table<'a> {
    pub fn get(self, key: &'a str) -> Option<Node<'a>> {
        self.entries.get(key).map(|value| Node { key, value })
    }

    pub fn required(self, key: &'a str, reason: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| self.node.mistake(format_args!("`{key}` is missing: {reason}")))
    }

    /// The strings under `key`; none if it is absent.
    pub fn strings(self, key: &'a str) -> Result<Vec<String>> {
        self.get(key).into_iter().flat_map(Node::items).map(|item| Ok(item.text()?.to_owned())).collect()
    }

    /// Refuses any key but the `known` ones.
    pub fn only(self, known: &[&str]) -> Result<()> {
        let unknown = self.entries.keys().filter(|key| !known.contains(&key.get_ref().as_ref()));
        let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
        let typed = key.get_ref().to_lowercase();
        let near = known.iter().map(|name| (strsim::damerau_levenshtein(name, &typed), name)).min();
        let advice = match near {
            Some((distance, name)) if distance <= 2 && distance < name.len() / 2 + 1 => {
                format!("did you mean `{name}`?")
            }
            _ => format!("the keys here are {}", known.join(", ")),
        };
        Err(Mistake { offset: key.span().start, message: format!("unknown key `{}`; {advice}", key.get_ref()) })
    }
}
