//! Why objects cannot be merged. Objects are counted from 0.

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("there are no objects to merge")]
    NoObjects,
    #[error("object {0} cannot be merged: {1}")]
    Input(usize, #[source] InputError),
    #[error("objects 0 and {input} differ in {what}: {first} and {second}")]
    Mismatch { input: usize, what: &'static str, first: String, second: String },
    #[error("objects {first} and {second} both define '{name}'")]
    DefinedTwice { name: String, first: usize, second: usize },
    #[error("objects {first} and {second} declare different needs for the weak kernel '{name}'")]
    KernelsDiffer { name: String, first: usize, second: usize },
    #[error("'{0}' is to become local, but no object gives it a place")]
    CannotLocalize(String),
    #[error("the printf formats '{0}' and '{1}' have the same id")]
    PrintfConflict(String, String),
    #[error("the merged {0} would be too large")]
    TooLarge(String),
    #[error("the merged object cannot be written: {0}")]
    Write(#[from] object::write::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("it is not a relocatable ELF file for an AMD GPU and the HSA runtime")]
    NotRelocatable,
    #[error("it has code object version {0}, not 4, 5 or 6")]
    Version(u32),
    #[error("it is damaged: {0}")]
    Elf(#[from] object::Error),
    #[error("it is damaged: {0}")]
    Damaged(&'static str),
    #[error("{0} is not supported")]
    Unsupported(String),
}

impl InputError {
    pub(super) fn of(self, input: usize) -> MergeError {
        MergeError::Input(input, self)
    }
}
