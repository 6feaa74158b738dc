//! The splitter's parameters.

use std::path::PathBuf;

use amdgpu_rs_core::plan::split::StockSearch;

use crate::options::{FileKind, Files, ParameterError, Parameters};
use crate::passes::symbols::{CopiedConstants, Policy};

/// Far above any machine's cores, and low enough that a slip does not fill a folder with files.
const MAX_PARTS: usize = 4096;

#[derive(Clone)]
pub struct Options {
    pub parts: usize,
    /// Has the parts' prefix.
    pub files: Files,
    /// Set if the user asked for stock's grouping.
    pub stock_search: Option<StockSearch>,
    /// An edit is to change as few parts as it can.
    pub is_stable: bool,
    pub externalizes_globals: bool,
    pub externalizes_address_taken: bool,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, ParameterError> {
        let valid = [
            "parts=",
            "out=",
            "manifest=",
            "max-depth=",
            "large-threshold=",
            "merge-threshold=",
            "no-externalize-globals",
            "no-externalize-address-taken",
            "stable",
        ];
        let given = Parameters::parse(text, &valid)?;
        let missing = |key: &str| {
            let example = "amdgpu-split-module<parts=4;out=build/part>";
            ParameterError::Inconsistent(format!("parameter '{key}' is required, as in {example}"))
        };
        let count = format!("a count from 1 to {MAX_PARTS}");
        let parts = given.number("parts", &count, |parts| (1..=MAX_PARTS).contains(parts))?;
        let factor =
            |key| given.number(key, "a number that is 0 or more", |x: &f32| x.is_finite() && *x >= 0.0);
        let (large, merge) = (factor("large-threshold")?, factor("merge-threshold")?);
        let depth = given.number("max-depth", "a depth from 0 to 16", |depth| *depth <= 16)?;
        let wants_stock = depth.is_some() || large.or(merge).is_some();
        if wants_stock && given.has("stable") {
            let message = "'stable' is a grouping of its own; drop it, or the parameters of stock's grouping";
            return Err(ParameterError::Inconsistent(message.to_owned()));
        }
        let stock = StockSearch::default();
        Ok(Options {
            parts: parts.ok_or_else(|| missing("parts"))?,
            files: given.has("out").then(|| given.files()).ok_or_else(|| missing("out"))?,
            stock_search: wants_stock.then(|| StockSearch {
                max_depth: depth.unwrap_or(stock.max_depth),
                large_threshold: large.unwrap_or(stock.large_threshold),
                merge_threshold: merge.unwrap_or(stock.merge_threshold),
            }),
            is_stable: given.has("stable"),
            externalizes_globals: !given.has("no-externalize-globals"),
            externalizes_address_taken: !given.has("no-externalize-address-taken"),
        })
    }

    pub(super) fn policy(&self) -> Policy {
        // Stock's grouping ignores who uses an address, so there a symbol gets its hidden alias anyway.
        let may_confine = self.stock_search.is_none();
        Policy {
            constants: if self.externalizes_globals { CopiedConstants::Small } else { CopiedConstants::All },
            confines_local_code: may_confine && !self.externalizes_address_taken,
            confines_local_data: may_confine && !self.externalizes_globals,
            internalizes: false,
            is_relinked: false,
        }
    }

    pub fn file(&self, part: usize) -> PathBuf {
        let prefix = self.files.get(FileKind::PartPrefix).expect("`parse` requires it");
        format!("{}{part}", prefix.display()).into()
    }
}
