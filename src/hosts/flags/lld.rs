//! The flags of `ld.lld`.

use super::Effect::{File, Ignored, Keyed, Llvm, Lto, Plugin, Unsupported};
use super::Flag;
use super::Form::{Attached, Joined, Separate};

/// The module is what is left once symbols are resolved, so what steers that shows in it.
pub const FLAGS: &[Flag] = &[
    // Inputs, and which of their symbols stay.
    ("L", Joined, Ignored),
    ("library-path", Separate, Ignored),
    ("library", Separate, Ignored),
    ("sysroot", Separate, Ignored),
    ("whole-archive", Attached, Ignored),
    ("no-whole-archive", Attached, Ignored),
    ("version-script", Separate, Ignored),
    ("dynamic-list", Separate, Ignored),
    ("export-dynamic-symbol-list", Separate, Ignored),
    ("retain-symbols-file", Separate, Ignored),
    ("just-symbols", Separate, Ignored),
    ("T", Joined, Ignored),
    ("script", Separate, Ignored),
    // What happens after code generation.
    ("o", Joined, Ignored),
    ("output", Separate, Ignored),
    ("Map", Separate, Ignored),
    ("dependency-file", Separate, Ignored),
    ("reproduce", Separate, Ignored),
    ("why-extract", Attached, Ignored),
    ("symbol-ordering-file", Separate, Ignored),
    ("call-graph-ordering-file", Separate, Ignored),
    ("soname", Separate, Ignored),
    ("rpath", Separate, Ignored),
    // How the linker runs.
    ("v", Attached, Ignored),
    ("w", Attached, Ignored),
    ("threads", Separate, Ignored),
    ("lto-partitions", Attached, Ignored),
    ("thinlto-cache-dir", Attached, Ignored),
    ("color-diagnostics", Attached, Ignored),
    ("time-trace", Attached, Ignored),
    ("time-trace-granularity", Attached, Ignored),
    // Values that name no file to read.
    ("flavor", Separate, Keyed),
    ("m", Separate, Keyed),
    ("z", Separate, Keyed),
    ("l", Joined, Keyed),
    ("e", Separate, Keyed),
    ("entry", Separate, Keyed),
    ("u", Separate, Keyed),
    ("undefined", Separate, Keyed),
    ("defsym", Separate, Keyed),
    ("wrap", Separate, Keyed),
    ("export-dynamic-symbol", Separate, Keyed),
    // Plugins and LLVM's options.
    ("load-pass-plugin", Separate, Plugin),
    ("mllvm", Separate, Llvm),
    ("plugin-opt", Separate, Lto),
    // Files that the optimizer or the back end reads or writes.
    ("lto-sample-profile", Attached, File),
    ("lto-cs-profile-file", Attached, File),
    ("lto-obj-path", Attached, File),
    ("opt-remarks-filename", Attached, File),
    ("irpgo-profile", Attached, File),
    // Work on the whole module, and other kinds of output.
    ("lto-newpm-passes", Attached, Unsupported),
    ("lto-cs-profile-generate", Attached, Unsupported),
    ("lto-basic-block-sections", Attached, Unsupported),
    ("lto-basic-block-address-map", Attached, Unsupported),
    ("lto-debug-pass-manager", Attached, Unsupported),
    ("lto-emit-asm", Attached, Unsupported),
    ("lto-emit-llvm", Attached, Unsupported),
    ("opt-remarks-format", Attached, Unsupported),
    ("opt-remarks-passes", Attached, Unsupported),
    ("opt-remarks-with-hotness", Attached, Unsupported),
    ("opt-remarks-hotness-threshold", Attached, Unsupported),
    ("fat-lto-objects", Attached, Unsupported),
    ("thinlto-index-only", Attached, Unsupported),
    ("compress-debug-sections", Attached, Unsupported),
    ("save-temps", Attached, Unsupported),
    ("plugin", Attached, Unsupported),
    // It changes how the host reads response files.
    ("rsp-quoting", Attached, Unsupported),
];

/// The values of `-plugin-opt` that have no dash.
pub const LTO_OPTIONS: &[Flag] = &[
    ("lto-partitions", Attached, Ignored),
    ("jobs", Attached, Ignored),
    ("time-trace", Attached, Ignored),
    ("mcpu", Attached, Keyed),
    ("sample-profile", Attached, File),
    ("cs-profile-path", Attached, File),
    ("dwo_dir", Attached, File),
    ("obj-path", Attached, File),
    ("opt-remarks-filename", Attached, File),
    ("stats-file", Attached, File),
    ("cs-profile-generate", Attached, Unsupported),
    ("debug-pass-manager", Attached, Unsupported),
    ("emit-asm", Attached, Unsupported),
    ("emit-llvm", Attached, Unsupported),
    ("opt-remarks-format", Attached, Unsupported),
    ("opt-remarks-passes", Attached, Unsupported),
    ("opt-remarks-with-hotness", Attached, Unsupported),
    ("opt-remarks-hotness-threshold", Attached, Unsupported),
    ("thinlto-index-only", Attached, Unsupported),
    ("save-temps", Attached, Unsupported),
];
