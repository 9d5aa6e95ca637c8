//! A report as blocks, written once and rendered for a terminal or as GitHub's Markdown. Users' text stays text.

use std::borrow::Cow;
use std::fmt::Write;

use crate::compare::Effect;

/// How a piece of text is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As it is.
    Plain,
    /// As code, in which GitHub makes no links and notifies nobody: for names and messages.
    Code,
    /// As good news.
    Good,
    /// As bad news.
    Bad,
}

/// A line, or a cell of a table.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    /// Text in one style.
    pub fn styled(style: Style, text: impl Into<String>) -> Line {
        Line(vec![(style, text.into())])
    }

    /// A name or a message.
    pub fn code(text: impl Into<String>) -> Line {
        Line::styled(Style::Code, text)
    }

    /// Text that tells of a change with this effect.
    pub fn judged(effect: Effect, text: impl Into<String>) -> Line {
        let style = match effect {
            Effect::Hurt => Style::Bad,
            Effect::Helped => Style::Good,
            Effect::NoVerdict => Style::Plain,
        };
        Line::styled(style, text)
    }

    /// This line, then another.
    pub fn then(mut self, more: impl Into<Line>) -> Line {
        self.0.extend(more.into().0);
        self
    }

    /// Lines with a separator between them.
    pub fn join(lines: impl IntoIterator<Item = Line>, separator: &str) -> Line {
        lines.into_iter().reduce(|all, next| all.then(separator).then(next)).unwrap_or_default()
    }

    /// Its pieces, each with its style.
    pub fn spans(&self) -> &[(Style, String)] {
        &self.0
    }

    /// The bare text.
    pub fn text(&self) -> String {
        self.terminal(false)
    }

    fn terminal(&self, colour: bool) -> String {
        let mut out = String::new();
        for (style, text) in &self.0 {
            match (style, colour) {
                (Style::Good, true) => out.extend(["\x1b[32m", &tame(text), "\x1b[0m"]),
                (Style::Bad, true) => out.extend(["\x1b[31m", &tame(text), "\x1b[0m"]),
                _ => out.push_str(&tame(text)),
            }
        }
        out
    }

    fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.chars().count()).sum()
    }

    fn markdown(&self, in_table: bool) -> String {
        let mut out = String::new();
        for (style, text) in self.0.iter().filter(|(_, text)| !text.is_empty()) {
            let text = tame(text);
            if *style == Style::Code {
                let fence = "`".repeat(longest_backticks(&text) + 1);
                let pad = if fence.len() > 1 { " " } else { "" };
                let text = if in_table { text.replace('|', "\\|").into() } else { text };
                out.extend([&fence, pad, &text, pad, &fence]);
            } else {
                let bold = if *style == Style::Bad { "**" } else { "" };
                out.extend([bold, &escape(&text), bold]);
            }
        }
        out
    }
}

impl<T: Into<String>> From<T> for Line {
    fn from(text: T) -> Line {
        Line::styled(Style::Plain, text)
    }
}

/// One line's worth of text, with nothing that a terminal would obey.
pub fn tame(text: &str) -> Cow<'_, str> {
    if text.contains(char::is_control) { text.replace(char::is_control, " ").into() } else { text.into() }
}

fn escape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        // An underscore inside a word is no emphasis, and reads better bare.
        let is_inside =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        if "\\`*[]<>|&~$#".contains(c) || (c == '_' && !is_inside()) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[derive(Debug, Clone)]
enum Block {
    Heading(Line),
    Paragraph(Line),
    List(Vec<Line>),
    Table { columns: Vec<String>, rows: Vec<Vec<Line>> },
    Listing { summary: Option<String>, language: &'static str, text: String },
}

/// A report.
#[derive(Debug, Clone, Default)]
pub struct Document(Vec<Block>);

impl Document {
    /// Adds a heading.
    pub fn heading(&mut self, line: impl Into<Line>) {
        self.0.push(Block::Heading(line.into()));
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, line: impl Into<Line>) {
        self.0.push(Block::Paragraph(line.into()));
    }

    /// Adds a list, unless it is empty.
    pub fn list(&mut self, items: impl IntoIterator<Item = Line>) {
        let items: Vec<_> = items.into_iter().collect();
        self.0.extend((!items.is_empty()).then_some(Block::List(items)));
    }

    /// Adds a table, unless it has no rows. A column whose name begins with `>` is set to the right, and one with
    /// nothing in it is left out.
    pub fn table(&mut self, columns: &[impl AsRef<str>], rows: impl IntoIterator<Item = Vec<Line>>) {
        let mut rows: Vec<_> = rows.into_iter().collect();
        let mut columns: Vec<_> = columns.iter().map(|name| name.as_ref().to_owned()).collect();
        for column in (0..columns.len()).rev() {
            if rows.iter().all(|row| row[column].width() == 0) {
                columns.remove(column);
                rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        self.0.extend((!columns.is_empty()).then_some(Block::Table { columns, rows }));
    }

    /// Adds lines of code. With a summary, Markdown folds them away behind it.
    pub fn listing(&mut self, summary: Option<String>, language: &'static str, text: impl Into<String>) {
        self.0.push(Block::Listing { summary, language, text: text.into() });
    }

    /// Adds another report.
    pub fn append(&mut self, more: Document) {
        self.0.extend(more.0);
    }

    /// The report for a terminal.
    pub fn text(&self, colour: bool) -> String {
        let mut out = String::new();
        for (index, block) in self.0.iter().enumerate() {
            if index > 0 && !matches!(self.0[index - 1], Block::Heading(_)) {
                out.push('\n');
            }
            match block {
                Block::Heading(line) if colour => out.extend(["\x1b[1m", &line.terminal(true), "\x1b[0m\n"]),
                Block::Heading(line) | Block::Paragraph(line) => out.extend([&line.terminal(colour), "\n"]),
                Block::List(items) => items.iter().for_each(|item| out.extend(["  ", &item.terminal(colour), "\n"])),
                Block::Table { columns, rows } => text_table(&mut out, columns, rows, colour),
                Block::Listing { summary, language, text } => {
                    out.extend(summary.iter().map(|summary| format!("{}\n", tame(summary))));
                    for line in text.lines() {
                        let style = match (*language, line.chars().next()) {
                            ("diff", Some('+')) => Style::Good,
                            ("diff", Some('-')) => Style::Bad,
                            _ => Style::Plain,
                        };
                        out.extend([&Line::styled(style, line).terminal(colour), "\n"]);
                    }
                }
            }
        }
        out
    }

    /// The report as GitHub's Markdown.
    pub fn markdown(&self) -> String {
        self.0.iter().map(markdown_block).collect::<Vec<_>>().join("\n")
    }
}

fn text_table(out: &mut String, columns: &[String], rows: &[Vec<Line>], colour: bool) {
    /// A longer cell runs over, so that one long name does not widen every row.
    const WIDEST: usize = 72;
    let header: Vec<Line> = columns.iter().map(|name| name.trim_start_matches('>').into()).collect();
    let all = || std::iter::once(&header).chain(rows);
    let width =
        |column: usize| all().map(|row| row[column].width()).filter(|&width| width <= WIDEST).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns.len()).map(width).collect();
    for row in all() {
        for ((cell, name), width) in row.iter().zip(columns).zip(&widths) {
            let gap = width.saturating_sub(cell.width());
            let (before, after) = if name.starts_with('>') { (gap, 0) } else { (0, gap) };
            let _ = write!(out, "  {:before$}{}{:after$}", "", cell.terminal(colour), "");
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
}

fn markdown_block(block: &Block) -> String {
    let table_row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    match block {
        Block::Heading(line) => format!("### {}\n", line.markdown(false)),
        Block::Paragraph(line) => format!("{}\n", line.markdown(false)),
        Block::List(items) => items.iter().map(|item| format!("- {}\n", item.markdown(false))).collect(),
        Block::Table { columns, rows } => {
            let header = columns.iter().map(|name| escape(&tame(name.trim_start_matches('>')))).collect();
            let rule =
                columns.iter().map(|name| if name.starts_with('>') { "--:" } else { ":--" }.to_owned()).collect();
            let body = rows.iter().map(|row| row.iter().map(|cell| cell.markdown(true)).collect());
            [header, rule].into_iter().chain(body).map(table_row).collect()
        }
        Block::Listing { summary, language, text } => {
            let fence = "`".repeat(3.max(longest_backticks(text) + 1));
            let listing = format!("{fence}{language}\n{}\n{fence}\n", text.trim_end());
            let Some(summary) = summary else { return listing };
            format!("<details>{}\n\n{listing}\n</details>\n", maud::html!(summary { (tame(summary)) }).0)
        }
    }
}
