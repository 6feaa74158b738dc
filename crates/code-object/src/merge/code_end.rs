//! The padding after the code in `.text`, which keeps the instruction prefetch inside the program.
//!
//! It is up to a kilobyte in each input. The merged section needs it once, at its end.

const S_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();
const S_CODE_END: [u8; 4] = 0xbf9f_0000_u32.to_le_bytes();

const LARGEST_CACHE_LINE: usize = 128;
/// Three cache lines of 64 bytes.
const LEAST_PADDING: usize = 192;

#[derive(Default)]
pub struct CodeEnd<'a> {
    longest: &'a [u8],
}

impl<'a> CodeEnd<'a> {
    /// Takes the padding off an input's `.text`, whose symbols and relocations end at `used`.
    /// If anything else follows them, such as a private function, the section stays as it is.
    pub fn strip(&mut self, text: &'a [u8], used: u64) -> &'a [u8] {
        let split = usize::try_from(used).ok().and_then(|used| text.split_at_checked(used));
        let Some((code, tail)) = split else { return text };
        let is_filled_with = |word: [u8; 4]| tail.chunks(4).all(|chunk| chunk == word);
        if tail.len() < LEAST_PADDING || !(is_filled_with(S_NOP) || is_filled_with(S_CODE_END)) {
            return text;
        }
        if tail.len() > self.longest.len() {
            self.longest = tail;
        }
        code
    }

    pub fn append_to(&self, text: &mut Vec<u8>) {
        if let Some(&word) = self.longest.first_chunk() {
            let end = text.len() + self.longest.len();
            fill(text, end.next_multiple_of(LARGEST_CACHE_LINE), word);
        }
    }
}

/// Fills the gap before aligned code as LLVM does.
pub fn pad_code(text: &mut Vec<u8>, end: usize) {
    fill(text, end, S_NOP);
}

fn fill(text: &mut Vec<u8>, end: usize, word: [u8; 4]) {
    text.extend((text.len()..end).map(|offset| word[offset % 4]));
}
