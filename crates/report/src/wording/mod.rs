//! The one wording of findings, causes and advice, which tables, remarks, JSON and the page share.

pub mod advice;
pub mod banks;
pub mod causes;
pub mod findings;
pub mod phrases;
pub mod pressure;
pub mod races;
pub mod scratch;
