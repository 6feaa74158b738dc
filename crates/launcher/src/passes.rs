//! What the launcher must know of the text of `AMDGPU_RS_PASSES`. Only the plugin can parse it, so a doubt counts as yes.

const FILE_KEYS: [&str; 6] = ["json", "html", "baseline", "config", "out", "manifest"];
/// The names of the passes, and their parameters that check nothing.
const NO_GATE: &str = "amdgpu-lower-module-lds strategy no-super-align overlay amdgpu-expand-constexprs all function \
    amdgpu-resource-usage print json html annotate amdgpu-record-launches toml";

fn keys(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split([',', ';', '<', '>']).map(str::trim).filter(|piece| !piece.is_empty());
    pieces.filter_map(|piece| piece.split('=').next())
}

/// Whether a build relies on them to fail.
pub fn may_gate(text: &str) -> bool {
    keys(text).any(|key| !NO_GATE.split(' ').any(|known| known == key))
}

/// Whether a compile reads or writes a file for them. Relocatable code leaves all but the host's pass to its link.
pub fn name_files(text: &str, is_relocatable: bool) -> bool {
    keys(text).any(|key| key == "toml" || FILE_KEYS.contains(&key) && !is_relocatable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_known_may_be_a_gate() {
        let report =
            "amdgpu-lower-module-lds<overlay>, print<amdgpu-resource-usage>,amdgpu-resource-usage<json=r/>";
        assert!(!may_gate("") && !may_gate(report) && name_files(report, false) && !name_files(report, true));
        for parameter in ["max-lds=1", "json=a;baseline=b", "config=c", "no-races", "mx-lds=1"] {
            assert!(may_gate(&format!("amdgpu-resource-usage<{parameter}>")), "{parameter}");
        }
        assert!(!name_files("amdgpu-resource-usage<max-lds=1>", false));
    }
}
