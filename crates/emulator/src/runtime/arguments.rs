//! What a launch puts in memory: the kernel's arguments and the dispatch packet.

use super::Dispatch;
use crate::fault::{Result, ensure};
use crate::state::bytes::Bytes;
use crate::state::memory::{ARGUMENTS, Memory, PACKET, Role};
use crate::value::{Value, known};

fn dimensions(dispatch: &Dispatch<'_>) -> u64 {
    let is_used = |&axis: &usize| dispatch.launch.groups[axis] > 1 || dispatch.launch.threads[axis] > 1;
    (0..3).rfind(is_used).map_or(1, |axis| axis as u64 + 1)
}

/// Services such as `printf` and the heap are absent, so their pointers stay unwritten.
fn hidden(name: &str, dispatch: &Dispatch<'_>) -> Value {
    let launch = dispatch.launch;
    let axis =
        ["_x", "_y", "_z"].iter().enumerate().find_map(|(axis, end)| Some((name.strip_suffix(end)?, axis)));
    known(match axis.unwrap_or((name, 0)) {
        ("block_count", axis) => launch.groups[axis].into(),
        ("group_size", axis) => launch.threads[axis].into(),
        ("remainder" | "global_offset", _) => 0,
        ("grid_dims", _) => dimensions(dispatch),
        ("dynamic_lds_size", _) => launch.dynamic_lds.into(),
        _ => return Value::UNKNOWN,
    })
}

fn arguments(dispatch: &Dispatch<'_>) -> Result<Bytes> {
    let (metadata, given) = (&dispatch.kernel.metadata, &dispatch.launch.arguments);
    let own = metadata.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"));
    let wanted: Vec<usize> = own.map(|argument| argument.size.into()).collect();
    let sizes: Vec<usize> = given.iter().map(Vec::len).collect();
    ensure!(sizes == wanted, Refused, "{} takes arguments of {wanted:?} bytes, not {sizes:?}", metadata.name);

    // The compiler may widen a load up to the segment's alignment.
    let mut bytes = Bytes::unwritten(usize::from(metadata.kernarg_segment_size).next_multiple_of(16));
    let mut given = given.iter();
    for argument in &metadata.arguments {
        let (offset, size) = (usize::from(argument.offset), usize::from(argument.size));
        ensure!(offset + size <= bytes.size(), Refused, "an argument lies outside the segment");
        ensure!(argument.kind != "dynamic_shared_pointer", Refused, "LDS arguments are not supported");
        match argument.kind.strip_prefix("hidden_") {
            Some(name) => bytes.store(offset, size.min(8), hidden(name, dispatch)),
            None => bytes.fill(offset, given.next().expect("the arguments were counted")),
        }
    }
    Ok(bytes)
}

fn packet(dispatch: &Dispatch<'_>) -> Bytes {
    let mut bytes = Bytes::unwritten(64);
    let mut put = |offset, size, value| bytes.store(offset, size, known(value));
    put(2, 2, dimensions(dispatch));
    for (axis, (&threads, &groups)) in dispatch.launch.threads.iter().zip(&dispatch.launch.groups).enumerate()
    {
        put(4 + 2 * axis, 2, threads.into());
        put(12 + 4 * axis, 4, u64::from(threads) * u64::from(groups));
    }
    // Reserved, and read along with the last size.
    put(10, 2, 0);
    put(24, 4, dispatch.stack as u64);
    put(28, 4, dispatch.lds as u64);
    put(32, 8, dispatch.kernel.address);
    put(40, 8, ARGUMENTS);
    bytes
}

pub fn map(dispatch: &Dispatch<'_>, memory: &mut Memory) -> Result<()> {
    memory.map(ARGUMENTS, Role::Constant, arguments(dispatch)?);
    memory.map(PACKET, Role::Constant, packet(dispatch));
    Ok(())
}
