//! Whether inline assembly may touch LDS or hold a barrier. The back end passes it on as text, with no memory operands.

use amdgpu_rs_core::text::starts_with_any;

use crate::passes::read::intrinsics::Barrier;

/// These use the LDS hardware, but have no address for each lane.
const WITHOUT_ADDRESS: [&str; 8] =
    ["ds_swizzle", "ds_permute", "ds_bpermute", "ds_append", "ds_consume", "ds_gws", "ds_ordered", "ds_nop"];
/// The families of instructions that reach LDS only if they have the word `lds`.
const OTHER_FAMILIES: [&str; 9] =
    ["s_", "v_", "global_", "scratch_", "buffer_", "tbuffer_", "image_", "cluster_", "ds_"];
/// These run code that is not in the text.
const CALLS: [&str; 5] = ["s_swappc", "s_swap_pc", "s_setpc", "s_set_pc", "s_call"];
/// These decide what runs next, or in which lanes.
const CONTROL: [&str; 7] = ["s_barrier", "s_branch", "s_cbranch", "s_endpgm", "s_trap", "v_cmpx", "."];
/// The directives that cannot emit an LDS instruction. Others, such as `.long`, may encode any.
const HARMLESS_DIRECTIVES: [&str; 9] =
    [".p2align", ".align", ".if", ".else", ".endif", ".rept", ".endr", ".set", ".loc"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LdsUse {
    None,
    /// Only through flat pointers, which may lead elsewhere.
    Flat,
    Possible,
}

/// For the lower-case name of a `ds_` instruction.
pub fn has_address(name: &str) -> bool {
    !WITHOUT_ADDRESS.iter().any(|other| name.starts_with(other))
}

/// Such as `global_load_lds_dword`, which moves data between memory and LDS with no register between.
pub fn is_direct_transfer(text: &str) -> bool {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| word.eq_ignore_ascii_case("lds"))
}

/// A line in lower case and without its comment, and its mnemonic.
fn parse(line: &str) -> Option<(String, String)> {
    let code = [";", "//"].iter().fold(line, |code, mark| code.split(mark).next().unwrap_or_default());
    // `${:uid}` makes a label unique, and its colon ends none.
    let code = code.replace("${:uid}", "").to_lowercase();
    let mut words = code.split_whitespace().map(|word| word.rsplit(':').next().unwrap_or_default());
    let mnemonic = words.find(|word| !word.is_empty())?.to_owned();
    Some((code, mnemonic))
}

/// What is not recognized, such as a macro, may be anything.
fn of_line((code, mnemonic): (String, String)) -> LdsUse {
    let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
    if is_direct_transfer(&code) || is_among(&CALLS) || is_among(&["ds_"]) && has_address(&mnemonic) {
        LdsUse::Possible
    } else if is_among(&["flat_"]) {
        LdsUse::Flat
    } else if is_among(&OTHER_FAMILIES) || is_among(&HARMLESS_DIRECTIVES) || is_among(&["#"]) {
        LdsUse::None
    } else {
        LdsUse::Possible
    }
}

pub fn lds_use(text: &str) -> LdsUse {
    text.split(['\n', '\r']).filter_map(parse).map(of_line).max().unwrap_or(LdsUse::None)
}

/// The barriers in the text. `None` if it may also touch LDS, branch, repeat, or change which lanes run.
pub fn barriers(text: &str) -> Option<Vec<Barrier>> {
    let lines = text.split(['\n', '\r']).filter_map(parse).filter_map(|(code, mnemonic)| {
        let is_of_block = code.trim_end().ends_with(" -1");
        let (signals, waits) = match &*mnemonic {
            "s_barrier" => (true, true),
            "s_barrier_signal" if is_of_block => (true, false),
            "s_barrier_wait" if is_of_block => (false, true),
            _ => return (code.contains("exec") || starts_with_any(&mnemonic, &CONTROL)).then_some(None),
        };
        Some(Some(Barrier::OfBlock { signals, waits }))
    });
    lines.collect::<Option<_>>().filter(|_| lds_use(text) == LdsUse::None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_recognized_is_harmless() {
        let harmless = [
            "",
            "; ds_read_b32 $0",
            "# a marker",
            "s_nop 0 // waits for lds\n\tv_mov_b32 $0, 0",
            "ds_bpermute_b32 $0, $1, $2 offset:4",
            ".rept 4\nagain${:uid}: s_sleep 1\n.endr",
            "done:",
        ];
        let flat = ["flat_load_dword $0, $1 offset:8", "s_nop 0\nhere:FLAT_STORE_DWORD $0, $1"];
        let possible = [
            "DS_READ_B32 $0, $1",
            "flat_load_dword $0, $1\r\n1: ds_write_b32 $1, $0",
            "ds_bvh_stack_rtn_b32 $0, $1, $2, $3",
            "buffer_load_dword off, s[0:3], 0 lds",
            "tensor_load_to_lds $0, $1",
            ".long 0xd86c0000, 0",
            "my_macro $0",
            "s_swappc_b64 s[30:31], $0",
        ];
        for (texts, wanted) in
            [(&harmless[..], LdsUse::None), (&flat, LdsUse::Flat), (&possible, LdsUse::Possible)]
        {
            texts.iter().for_each(|text| assert_eq!(lds_use(text), wanted, "{text}"));
        }
    }
}
