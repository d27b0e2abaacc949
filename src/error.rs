//! The one error of this crate: something that keeps a run from starting or from being reported.

use std::fmt::{self, Display};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A bad file, name or value. Its text gives the cause and, after `help:`, the fix.
///
/// What a guest does wrong is not an error: it is the [`Outcome`](crate::Outcome) of its run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    closed_pipe: bool,
}

impl Error {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self { message: cause.to_string().trim_end().to_owned(), closed_pipe: false }
    }

    /// `given` is none of the `known` names of a `kind` of thing.
    pub(crate) fn unknown<S: AsRef<str>>(
        kind: &str,
        given: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let names: Vec<&str> = known.iter().map(S::as_ref).collect();
        let error = Self::new(format!("there is no {kind} `{given}`"));
        let choices = names.join(", ");
        match closest(given, names.iter().copied()) {
            Some(name) => error.help(format!("did you mean `{name}`? The choices are: {choices}")),
            None if names.is_empty() => error,
            None => error.help(format!("the choices are: {choices}")),
        }
    }

    /// Writing to `name` failed.
    pub(crate) fn writing(name: &str, error: &std::io::Error) -> Self {
        let closed_pipe = error.kind() == std::io::ErrorKind::BrokenPipe;
        let error = Self::new(format!("cannot write {name}: {error}"))
            .help("name a file in a folder that exists, may be written and has room");
        Self { closed_pipe, ..error }
    }

    pub(crate) fn help(mut self, fix: impl Display) -> Self {
        self.message = format!("{}\nhelp: {fix}", self.message);
        self
    }

    /// Names the file or option that the error is about.
    pub(crate) fn about(mut self, subject: impl Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// Whether the reader of our output went away, which needs no message.
    pub(crate) fn is_closed_pipe(&self) -> bool {
        self.closed_pipe
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The name that `given` is most likely a misspelling of.
pub(crate) fn closest<'a>(given: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    names
        .map(|name| (strsim::normalized_damerau_levenshtein(&given, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
