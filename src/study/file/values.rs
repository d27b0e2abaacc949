//! The values of a study file as text, each with its place.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};

/// A file's name and text.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub(super) fn place(self, offset: usize) -> String {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        format!("{}, line {line}", self.name)
    }
}

/// One value.
#[derive(Clone, Debug)]
pub(in crate::study) struct Word {
    pub text: String,
    pub place: String,
}

impl Word {
    /// What `read` makes of it. An error names the line.
    pub(in crate::study) fn read<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        read(&self.text).map_err(|error| error.about(&self.place))
    }
}

/// A key and its value.
pub(super) struct Entry<'a> {
    source: Source<'a>,
    /// In lower case, with `_` for `-`.
    pub key: String,
    /// The key as it was written.
    pub name: String,
    key_at: usize,
    value: &'a Spanned<DeValue<'a>>,
}

/// A table's entries, in the order of the file.
pub(super) fn entries<'a>(source: Source<'a>, table: &'a DeTable<'a>) -> Result<Vec<Entry<'a>>> {
    let mut entries: Vec<Entry<'a>> = Vec::new();
    for (key, value) in table {
        let (key_at, name) = (key.span().start, key.get_ref().trim().to_owned());
        let key = name.to_lowercase().replace('-', "_");
        entries.push(Entry { source, key, name, key_at, value });
    }
    entries.sort_by_key(|entry| entry.key_at);
    for (at, entry) in entries.iter().enumerate() {
        if entries[..at].iter().any(|earlier| earlier.key == entry.key) {
            return Err(entry.refuse(format!("`{}` is given twice", entry.key), "keep one"));
        }
    }
    Ok(entries)
}

impl<'a> Entry<'a> {
    pub(super) fn place(&self) -> String {
        self.source.place(self.key_at)
    }

    pub(super) fn refuse(&self, cause: String, fix: &str) -> Error {
        Error::new(cause).about(self.place()).help(fix)
    }

    /// The entry once for each item of its list, or once if it is no list.
    pub(super) fn items(&self) -> Vec<Self> {
        let with = |value: &'a Spanned<DeValue<'a>>| Self {
            source: self.source,
            key: self.key.clone(),
            name: self.name.clone(),
            key_at: value.span().start,
            value,
        };
        match self.value.get_ref() {
            DeValue::Array(items) => items.iter().map(with).collect(),
            _ => vec![with(self.value)],
        }
    }

    pub(super) fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    pub(super) fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    pub(super) fn table(&self) -> Result<Vec<Self>> {
        match self.value.get_ref() {
            DeValue::Table(table) => entries(self.source, table),
            _ => Err(self.refuse(
                format!("`{}` must be a table", self.key),
                &format!("write [{}], and under it lines like `name = [1, 2]`", self.key),
            )),
        }
    }

    /// The entries of its table, with those of inner tables under dotted keys.
    pub(super) fn flattened(&self) -> Result<Vec<Self>> {
        let mut flat = Vec::new();
        for entry in self.table()? {
            if entry.is_table() {
                let inner = entry.flattened()?.into_iter();
                flat.extend(inner.map(|it| Self {
                    key: format!("{}.{}", entry.key, it.key),
                    name: format!("{}.{}", entry.name, it.name),
                    ..it
                }));
            } else {
                flat.push(entry);
            }
        }
        Ok(flat)
    }

    /// Its one value, as it was written.
    pub(super) fn exact(&self) -> Result<Word> {
        let text = match self.value.get_ref() {
            DeValue::String(text) => text.to_string(),
            DeValue::Array(_) | DeValue::Table(_) => {
                let cause = format!("`{}` cannot have a list or a table here", self.key);
                return Err(self.refuse(cause, "write a single name or number"));
            }
            _ => self.source.text[self.value.span()].replace('_', ""),
        };
        Ok(Word { text, place: self.source.place(self.value.span().start) })
    }

    /// Its one value, without spaces around it.
    pub(super) fn word(&self) -> Result<Word> {
        self.exact().map(|word| Word { text: word.text.trim().to_owned(), ..word })
    }

    /// Its values: a list, or one. There is at least one, and none comes twice.
    pub(super) fn words(&self) -> Result<Vec<Word>> {
        self.distinct(self.items().iter().map(Self::word).collect::<Result<_>>()?)
    }

    /// The same for names and numbers, where `"a, b"` is a list too.
    pub(super) fn names(&self) -> Result<Vec<Word>> {
        let mut names = Vec::new();
        for word in self.words()? {
            let is_group =
                |part: &str| part.len() == 3 && part.bytes().all(|it| it.is_ascii_digit());
            let pieces: Vec<&str> = word.text.split(',').collect();
            let ends_in_digit = |part: &str| part.ends_with(|it: char| it.is_ascii_digit());
            if pieces.windows(2).any(|pair| ends_in_digit(pair[0]) && is_group(pair[1])) {
                return Err(Error::new(format!("`{}` could be one number or several", word.text))
                    .about(&word.place)
                    .help("write a number without commas, or a list like [1, 24]"));
            }
            let parts = word.text.split(',').map(str::trim);
            names.extend(parts.map(|text| Word { text: text.to_owned(), ..word.clone() }));
        }
        self.distinct(names)
    }

    fn distinct(&self, words: Vec<Word>) -> Result<Vec<Word>> {
        if words.is_empty() {
            let cause = format!("`{}` is an empty list", self.key);
            return Err(self.refuse(cause, "give it a value, or leave it out"));
        }
        let mut seen = std::collections::BTreeSet::new();
        match words.iter().find(|word| !seen.insert(&word.text)) {
            Some(Word { text, place }) => {
                Err(Error::new(format!("`{text}` is listed twice")).about(place).help("keep one"))
            }
            None => Ok(words),
        }
    }
}
