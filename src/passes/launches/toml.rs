//! A source's launches, as entries of the settings file.

use std::collections::BTreeMap;

use amdgpu_rs_core::plan::usage::occupancy::LARGEST_GROUP;
use amdgpu_rs_core::text::printable;
use itertools::Itertools;

/// `None` stands for a size that is not a constant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub shape: Option<[u32; 3]>,
    pub dynamic_lds: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Launched {
    pub demangled: String,
    /// With `-fgpu-rdc`, the device's name for it has a suffix.
    pub is_static: bool,
    pub launches: Vec<Launch>,
}

fn threads(shape: [u32; 3]) -> Option<u32> {
    shape.into_iter().try_fold(1, u32::checked_mul).filter(|threads| (1..=LARGEST_GROUP).contains(threads))
}

/// What all launches agree on.
fn common<T: PartialEq>(launches: &[Launch], size: impl Fn(&Launch) -> Option<T>) -> Option<T> {
    launches.iter().map(size).all_equal_value().ok()?
}

fn entry(name: &str, Launched { demangled, is_static, launches }: &Launched) -> String {
    let shape = common(launches, |launch| launch.shape.filter(|&shape| threads(shape).is_some()));
    let block = shape.map(|shape| format!("{shape:?}"));
    let block = block.or_else(|| Some(common(launches, |launch| threads(launch.shape?))?.to_string()));
    let lds = common(launches, |launch| launch.dynamic_lds.filter(|&bytes| i64::try_from(bytes).is_ok()));
    let keys = [("block", block), ("dynamic-lds", lds.map(|bytes| bytes.to_string()))];

    let mut text = format!("\n# {}\n", printable(demangled));
    if keys.iter().any(|key| key.1.is_some()) {
        let name = globset::escape(&printable(name));
        let pattern = if *is_static { format!("{{{name},{name}.*}}") } else { name };
        // A string of JSON is also one of TOML.
        text += &format!("[[kernel]]\nmatch = {}\n", serde_json::Value::from(pattern));
    }
    text.extend(keys.map(|(key, value)| match value {
        Some(value) => format!("{key} = {value}\n"),
        None => format!("# {key} is not one constant in all launches\n"),
    }));
    text
}

/// `kernels` go by their symbols.
pub fn render(source: &str, kernels: &BTreeMap<String, Launched>) -> String {
    let entries = kernels.iter().map(|(name, launched)| entry(name, launched)).join("");
    format!("# The launches in {}\n{entries}", printable(source))
}

#[cfg(test)]
mod tests {
    use amdgpu_rs_report::gate::settings::Settings;
    use amdgpu_rs_report::model::{Identity, LaunchSize};

    use super::*;

    fn read_back(name: &str, launches: &[(Option<[u32; 3]>, Option<u64>)], kernel: &str) -> LaunchSize {
        let launches = launches.iter().map(|&(shape, dynamic_lds)| Launch { shape, dynamic_lds }).collect();
        let launched = Launched { demangled: "a\nb".to_owned(), is_static: true, launches };
        let text = render("x\ny.hip", &[(name.to_owned(), launched)].into());
        Settings::parse(text.as_bytes())
            .unwrap()
            .launch_of(&Identity { name: kernel.to_owned(), ..Identity::default() })
    }

    #[test]
    fn only_what_all_launches_share_is_written() {
        let size = read_back("k", &[(Some([16, 16, 1]), Some(8)), (Some([256, 1, 1]), None)], "k.intern.1f");
        assert_eq!(size, LaunchSize { block: Some(256), shape: None, dynamic_lds_bytes: None });
        assert_eq!(read_back("k", &[(Some([2048, 1, 1]), None)], "k"), LaunchSize::default());
    }

    #[test]
    fn a_name_matches_only_itself() {
        let launch = [(Some([8, 4, 2]), Some(0))];
        assert_eq!(read_back("k*\"é", &launch, "k*\"é").shape, Some([8, 4, 2]));
        assert_eq!(read_back("k*\"é", &launch, "kk\"é").shape, None);
        assert_eq!(read_back("k", &launch, "k2").shape, None);
    }
}
