//! What the planners' property tests share.

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` inputs on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` still override it.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
