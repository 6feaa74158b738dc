//! What stops a launch.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    LdsBounds,
    StackBounds,
    RegisterBounds,
    MemoryBounds,
    Misaligned,
    Unwritten,
    Race,
    InFlight,
    Unsupported,
    Trap,
    Endless,
    /// The request or the code object is at fault, and nothing ran.
    Refused,
}

#[derive(Debug, Serialize)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
    /// The address of an earlier instruction that is involved in the fault.
    #[serde(skip)]
    pub earlier: Option<u64>,
}

impl Fault {
    pub fn after(self, earlier: u64) -> Self {
        Self { earlier: Some(earlier), ..self }
    }
}

pub type Result<T> = std::result::Result<T, Fault>;

macro_rules! fault {
    ($kind:ident, $($message:tt)+) => {
        $crate::fault::Fault { kind: $crate::fault::Kind::$kind, message: format!($($message)+), earlier: None }
    };
}

macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::fault::fault!($($fault)+));
        }
    };
}

pub(crate) use {ensure, fault};
