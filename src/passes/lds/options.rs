//! The pass's parameters, and stock's flags, which apply where no parameter is given.

use amdgpu_rs_core::plan::lds::{StockStrategy, Strategy};

use crate::llvm::command_line;
use crate::options::{ParameterError, Parameters};

const STRATEGIES: [(&str, Strategy); 5] = [
    ("packed", Strategy::Packed),
    ("hybrid", Strategy::Stock(StockStrategy::Hybrid)),
    ("module", Strategy::Stock(StockStrategy::Module)),
    ("table", Strategy::Stock(StockStrategy::Table)),
    ("kernel", Strategy::Stock(StockStrategy::Kernel)),
];

/// By their values in stock's flag.
const FLAG_STRATEGIES: [StockStrategy; 4] =
    [StockStrategy::Module, StockStrategy::Table, StockStrategy::Kernel, StockStrategy::Hybrid];

#[derive(Clone, Copy)]
pub struct Options {
    pub strategy: Strategy,
    pub super_align: bool,
    pub overlay: bool,
}

fn strategy_flag() -> Option<Strategy> {
    let value = command_line::LDS_STRATEGY.value()?;
    FLAG_STRATEGIES.get(value as usize).copied().map(Strategy::Stock)
}

impl Options {
    /// What the back end's own lowering would do in this process.
    pub fn like_stock() -> Self {
        Options {
            strategy: strategy_flag().unwrap_or(Strategy::Stock(StockStrategy::Hybrid)),
            super_align: command_line::SUPER_ALIGN_LDS.value().unwrap_or(true),
            overlay: false,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Requested {
    strategy: Option<Strategy>,
    no_super_align: bool,
    overlay: bool,
}

impl Requested {
    pub fn parse(text: &str) -> Result<Self, ParameterError> {
        let parameters = Parameters::parse(text, &["strategy=", "no-super-align", "overlay"])?;
        let (strategy, overlay) = (parameters.choice("strategy", &STRATEGIES)?, parameters.has("overlay"));
        if overlay && strategy.is_some_and(|strategy| strategy != Strategy::Packed) {
            return Err(ParameterError::Inconsistent(
                "'overlay' needs strategy=packed, the default".to_owned(),
            ));
        }
        let strategy = strategy.or(overlay.then_some(Strategy::Packed));
        Ok(Requested { strategy, no_super_align: parameters.has("no-super-align"), overlay })
    }

    pub fn resolve(&self) -> Options {
        Options {
            strategy: self.strategy.or_else(strategy_flag).unwrap_or(Strategy::Packed),
            super_align: !self.no_super_align && Options::like_stock().super_align,
            overlay: self.overlay,
        }
    }
}
