//! A bar on standard error, if that is a terminal and the work is long.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// A smaller input is read too quickly for a bar to be seen.
const LONG_WORK_BYTES: u64 = 64 << 20;

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(bytes: u64) -> Self {
        let target =
            if bytes < LONG_WORK_BYTES { ProgressDrawTarget::hidden() } else { ProgressDrawTarget::stderr() };
        let style = ProgressStyle::with_template("Reading {wide_bar} {decimal_bytes}/{decimal_total_bytes}");
        Progress(
            ProgressBar::with_draw_target(Some(bytes), target)
                .with_style(style.expect("the template is valid")),
        )
    }

    pub fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
