//! Runs a study's build commands. No shell sees them.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Stdio};

use super::file::Target;
use crate::Firmware;
use crate::error::{Error, Result};

const PLACEHOLDERS: [&str; 4] = ["march", "mabi", "multilib", "out"];
/// How much of a failed command's output a row keeps.
const QUOTED_LINES: usize = 8;

/// The commands that make one firmware for any ISA.
pub(super) struct Recipe {
    pub name: String,
    commands: Vec<Vec<String>>,
}

/// A command's words. Quotes hold one together, and nothing else is special.
pub(super) fn split(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in line.chars() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => (quote, word) = (Some(letter), word.or(Some(String::new()))),
            (None, _) if letter.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    if let Some(open) = quote {
        return Err(Error::new(format!("a {open} is not closed")).help("close it"));
    }
    match words.iter().find(|it| matches!(&***it, "&&" | "||" | "|" | ";" | ">" | ">>" | "<")) {
        Some(word) => Err(Error::new(format!("`{word}` needs a shell, and a build has none"))
            .help("list the commands, as in build = [\"first ...\", \"second ...\"], or call a script")),
        None => Ok(words),
    }
}

impl Recipe {
    pub(super) fn new(name: String, commands: Vec<Vec<String>>) -> Result<Self> {
        if commands.is_empty() || commands.iter().any(Vec::is_empty) {
            return Err(Error::new("a command is empty").help("name a program and its arguments"));
        }
        let words = || commands.iter().flatten();
        let braced = words().flat_map(|word| word.split('{').skip(1));
        let is_name = |it: &&str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphabetic());
        let mut names = braced.filter_map(|rest| Some(rest.split_once('}')?.0)).filter(is_name);
        if let Some(odd) = names.find(|name| !PLACEHOLDERS.contains(name)) {
            return Err(Error::unknown("placeholder", odd, PLACEHOLDERS));
        }
        if !words().any(|word| word.contains("{out}")) {
            return Err(Error::new("the build does not say where its firmware goes")
                .help("have it write to {out}, as in `-o {out}`"));
        }
        Ok(Self { name, commands })
    }

    pub(super) fn commands_for(&self, target: &Target, out: &str) -> Vec<Vec<String>> {
        let values = [&target.march, target.abi(), &target.library_isa(), out];
        let filled = |word: &String| {
            let pairs = PLACEHOLDERS.iter().zip(values);
            pairs.fold(word.clone(), |word, (name, it)| word.replace(&format!("{{{name}}}"), it))
        };
        self.commands.iter().map(|command| command.iter().map(filled).collect()).collect()
    }

    /// Says so if the build links libraries that are larger than the ISA allows.
    pub(super) fn warning(&self, target: &Target) -> Option<String> {
        let links = self.commands.iter().flatten().any(|word| word.contains("{multilib}"));
        (links && target.library_lacks_c()).then(|| {
            "GCC has compressed libraries only for ISAs with A, so this one links larger ones. \
             C would save more code than it does here, and what A seems to save is saved by C."
                .to_owned()
        })
    }

    /// Builds into `out`, an absolute path. An error's text does not have that path in it.
    pub(super) fn build(&self, target: &Target, out: &Path) -> Result<Firmware> {
        let path = out.to_string_lossy();
        let impersonal = |error: Error| Error::new(error.to_string().replace(&*path, "{out}"));
        // Last time's file must not pass for this time's.
        match std::fs::remove_file(out) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(impersonal(Error::writing(&path, &error)));
            }
            _ => {}
        }
        for command in self.commands_for(target, &path) {
            run(&command).map_err(impersonal)?;
        }
        if !out.is_file() {
            return Err(Error::new("the build succeeded, and wrote no firmware")
                .help("have its last command write to {out}"));
        }
        Ok(Firmware::open(out).map_err(impersonal)?.named(&self.name))
    }
}

fn run(command: &[String]) -> Result<()> {
    let program = &command[0];
    let output = Command::new(program).args(&command[1..]).stdin(Stdio::null()).output();
    let output = output.map_err(|error| {
        Error::new(format!("cannot run `{program}`: {error}"))
            .help("install it, or give its path from the study's folder")
    })?;
    if output.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(if output.stderr.is_empty() {
        &output.stdout
    } else {
        &output.stderr
    });
    let lines =
        said.lines().take(QUOTED_LINES).map(|line| format!("\n  {}", crate::text::printable(line)));
    let line = crate::text::printable(&command.join(" "));
    let mut error =
        Error::new(format!("`{line}` failed ({}){}", output.status, lines.collect::<String>()));
    if command.iter().any(|word| word.contains(['*', '$'])) {
        error = error.help("no shell expands * or $ here: name each file");
    }
    Err(error)
}
