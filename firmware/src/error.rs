/// Why a workload cannot be set up. The message names the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // The messages say what the fields are.
pub enum Error {
    #[error("`{workload}` has no parameter `{name}`\nhelp: it has {known}")]
    UnknownParameter { workload: &'static str, name: String, known: String },
    #[error("`{value}` is not a value for `{name}`\nhelp: give {expected}")]
    BadValue { name: &'static str, value: String, expected: String },
    #[error("{cause}\nhelp: {help}")]
    Conflict { cause: String, help: String },
    #[error("the built-in image {name} is damaged: {cause}\nhelp: install rvcost again")]
    DamagedImage { name: String, cause: String },
}
