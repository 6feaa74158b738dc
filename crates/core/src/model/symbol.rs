//! How a function or variable is shown to people.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbol {
    /// The name in the IR, without `@`; an unnamed global has its number.
    pub name: String,
    /// The same as `name` if that is not mangled.
    pub demangled: String,
    pub source: Option<SourceLine>,
}

impl SourceLine {
    /// Whether it is in a header of the system, of the compiler or of ROCm.
    pub fn is_in_system_header(&self) -> bool {
        const FOLDERS: [&str; 5] = ["usr/include/", "opt/rocm", "include/hip/", "include/c++/", "lib/clang/"];
        FOLDERS.iter().any(|folder| self.file.contains(folder))
    }

    pub fn is_in_header(&self) -> bool {
        const EXTENSIONS: [&str; 9] = [".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp", ".tcc"];
        self.is_in_system_header() || EXTENSIONS.iter().any(|extension| self.file.ends_with(extension))
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// `@name`, followed in brackets by whatever else is known.
impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.name)?;
        match (self.demangled != self.name, &self.source) {
            (true, Some(source)) => write!(f, " [{} at {source}]", self.demangled),
            (true, None) => write!(f, " [{}]", self.demangled),
            (false, Some(source)) => write!(f, " [{source}]"),
            (false, None) => Ok(()),
        }
    }
}
