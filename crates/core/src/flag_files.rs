//! Files of flags, as LLVM's tools read them. Unlike a shell, they obey a backslash inside any quotes, and take a `#`
//! for a comment only at the start of a configuration file's line.

fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The words of `@FILE`.
pub fn response_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = without_mark(text).chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word.get_or_insert_default().push(letters.next().unwrap_or(letter)),
            '"' | '\'' if quote.is_none_or(|open| open == letter) => {
                quote = quote.xor(Some(letter));
                word.get_or_insert_default();
            }
            ' ' | '\t' | '\r' | '\n' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}

/// The words of `--config=FILE`, where a backslash at a line's end joins the next line to it.
pub fn config_words(text: &str) -> Vec<String> {
    let (mut words, mut joined) = (Vec::new(), String::new());
    for line in without_mark(text).lines().chain([""]) {
        if joined.is_empty() && line.trim_start().starts_with('#') {
            continue;
        }
        let goes_on = line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        joined += &line[..line.len() - usize::from(goes_on)];
        if !goes_on {
            words.extend(response_words(&std::mem::take(&mut joined)));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_file_has_no_comments() {
        let text = "\u{feff}-o \"a #1.o\" 'b#' #c\r\n'd\\'e' \"it's\\ \\\\\" f\\ g '' \"open";
        assert_eq!(response_words(text), ["-o", "a #1.o", "b#", "#c", "d'e", "it's \\", "f g", "", "open"]);
    }

    #[test]
    fn only_a_whole_line_of_a_configuration_file_is_a_comment() {
        let text = "\u{feff}# It's one. \\\r\n-a #b\n  # Two.\n-c\\\r\nd e\\\\\n-f";
        assert_eq!(config_words(text), ["-a", "#b", "-cd", "e\\", "-f"]);
    }
}
