//! From the name of the stub that clang makes for a launch to that of its kernel.

use crate::llvm::demangle;

const MARK: &str = "__device_stub__";

/// `None` for any other function.
pub fn kernel_of_stub(stub: &str) -> Option<String> {
    let (before, after) = stub.split_once(MARK)?;
    if before.is_empty() {
        return Some(after.to_owned());
    }
    // A length comes before the mark, and the name before that may end in digits too.
    let wanted = demangle(stub.as_bytes()).replacen(MARK, "", 1);
    let with_digits = |digits: usize| {
        let (start, length) = before.split_at_checked(before.len().checked_sub(digits)?)?;
        Some(format!("{start}{}{after}", length.parse::<usize>().ok()?.checked_sub(MARK.len())?))
    };
    (2..=5).filter_map(with_digits).find(|kernel| demangle(kernel.as_bytes()) == wanted)
}
