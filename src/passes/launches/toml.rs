//! A source's launches, as entries of the settings file.

use std::collections::BTreeMap;

use amdgpu_rs_core::text::printable;
use amdgpu_rs_report::gate::launches::{self, Launch};
use itertools::Itertools;

#[derive(Clone, Debug, Default)]
pub struct Launched {
    pub demangled: String,
    /// With `-fgpu-rdc`, the device's name for it has a suffix.
    pub is_static: bool,
    /// What is not a constant is left out.
    pub launches: Vec<Launch>,
}

fn entry(name: &str, Launched { demangled, is_static, launches }: &Launched) -> String {
    let name = globset::escape(&printable(name));
    let pattern = if *is_static { launches::pattern_of_static(&name) } else { name };
    format!("\n# {}\n{}", printable(demangled), launches::entry(&pattern, &Launch::default(), launches))
}

/// `kernels` go by their symbols.
pub fn render(source: &str, kernels: &BTreeMap<String, Launched>) -> String {
    let entries = kernels.iter().map(|(name, launched)| entry(name, launched)).join("");
    format!("# The launches in {}. A size that is left out is not a constant.\n{entries}", printable(source))
}

#[cfg(test)]
mod tests {
    use amdgpu_rs_report::gate::settings::Settings;
    use amdgpu_rs_report::model::{Identity, LaunchSize};

    use super::*;

    fn text(name: &str, launches: &[LaunchSize]) -> String {
        let launched = Launched {
            demangled: "a\nb".to_owned(),
            is_static: true,
            launches: launches.iter().map(|&size| size.into()).collect(),
        };
        render("x\ny.hip", &[(name.to_owned(), launched)].into())
    }

    fn read(text: &str, kernel: &str) -> Vec<LaunchSize> {
        let id = Identity { name: kernel.to_owned(), ..Identity::default() };
        Settings::parse(text.as_bytes()).unwrap().launches_of(&id, &[]).iter().map(|it| it.size).collect()
    }

    #[test]
    fn the_launches_of_all_sources_count_until_an_entry_overrides_them() {
        let [open, square] = [LaunchSize::default(), LaunchSize::of_shape([16, 16, 1]).unwrap()];
        let line = LaunchSize { dynamic_lds_bytes: Some(8), ..LaunchSize::of_shape([512, 1, 1]).unwrap() };
        let both = text("k", &[line, open, line]) + &text("k", &[square]);
        assert_eq!(read(&both, "k.intern.1f"), [open, square, line]);
        let overridden = read(&(both + "[[kernel]]\nmatch = '*'\nblock = [512]\ndynamic-lds = 8"), "k");
        assert_eq!(overridden, [line]);
    }

    #[test]
    fn a_name_matches_only_itself() {
        let launch = [LaunchSize::of_shape([8, 4, 2]).unwrap()];
        assert_eq!(read(&text("k*\"é", &launch), "k*\"é"), launch);
        assert_eq!(read(&text("k*\"é", &launch), "kk\"é"), [LaunchSize::default()]);
        assert_eq!(read(&text("k", &launch), "k2"), [LaunchSize::default()]);
    }
}
