//! What the analyses of bank conflicts and of races share: lanes, their arithmetic, and the order of their blocks.

pub mod bits;
pub mod fold;
pub mod order;

/// A bit for each lane.
pub type Lanes = u64;

pub fn each(lanes: Lanes) -> impl Iterator<Item = usize> {
    let mut left = lanes;
    std::iter::from_fn(move || {
        let lane = (left != 0).then(|| left.trailing_zeros() as usize)?;
        left &= left - 1;
        Some(lane)
    })
}

/// The ids along x, y and z of the thread that has this index in its block.
pub fn thread_ids(thread: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [thread % x, thread / x % y, thread / x / y]
}
