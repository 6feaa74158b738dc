//! The `NT_AMDGPU_METADATA` note of code object versions 3 to 6.
//!
//! Fields have the format's names. Those that some GPU, version or language lacks are `Option`s.
//! Names are bytes, because LLVM's need not be UTF-8.

use serde::Deserialize;

/// Well above the five levels that the format has, and well below what would exhaust a stack.
pub const DEEPEST_NESTING: usize = 32;

#[derive(Deserialize)]
pub struct Metadata<'a> {
    /// From version 4 on.
    #[serde(rename = "amdhsa.target")]
    pub target: Option<&'a str>,
    #[serde(rename = "amdhsa.printf", default, borrow)]
    pub printf: Vec<&'a [u8]>,
    #[serde(rename = "amdhsa.kernels", borrow)]
    pub kernels: Vec<KernelMetadata<'a>>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct KernelMetadata<'a> {
    #[serde(rename = ".name")]
    pub name: &'a [u8],
    /// The descriptor's. LLVM writes the kernel's name in the IR, and `.kd`.
    #[serde(rename = ".symbol")]
    pub symbol: &'a [u8],
    /// `init` or `fini` for the kernels that run constructors and destructors.
    #[serde(rename = ".kind")]
    pub kind: Option<&'a str>,
    #[serde(rename = ".args", default, borrow)]
    pub args: Vec<Argument<'a>>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_segment_size: u64,
    #[serde(rename = ".kernarg_segment_align")]
    pub kernarg_segment_align: u64,
    /// Bytes of LDS.
    #[serde(rename = ".group_segment_fixed_size")]
    pub group_segment_fixed_size: u64,
    /// Bytes of stack for each lane.
    #[serde(rename = ".private_segment_fixed_size")]
    pub private_segment_fixed_size: u64,
    #[serde(rename = ".uses_dynamic_stack")]
    pub uses_dynamic_stack: Option<bool>,
    #[serde(rename = ".wavefront_size")]
    pub wavefront_size: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_flat_workgroup_size: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    pub reqd_workgroup_size: Option<[u64; 3]>,
    #[serde(rename = ".sgpr_count")]
    pub sgpr_count: u32,
    #[serde(rename = ".vgpr_count")]
    pub vgpr_count: u32,
    #[serde(rename = ".agpr_count")]
    pub agpr_count: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spill_count: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spill_count: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
pub struct Argument<'a> {
    #[serde(rename = ".name", borrow)]
    pub name: Option<&'a [u8]>,
    #[serde(rename = ".offset")]
    pub offset: u64,
    #[serde(rename = ".size")]
    pub size: u64,
    #[serde(rename = ".value_kind")]
    pub value_kind: &'a str,
    #[serde(rename = ".address_space")]
    pub address_space: Option<&'a str>,
}

impl<'a> Metadata<'a> {
    pub fn parse(note: &'a [u8]) -> Result<Self, rmp_serde::decode::Error> {
        let mut deserializer = rmp_serde::Deserializer::from_read_ref(note);
        deserializer.set_max_depth(DEEPEST_NESTING);
        Self::deserialize(&mut deserializer)
    }
}

impl KernelMetadata<'_> {
    /// Whether it has the hidden arguments of version 5. They come all together, and only if the kernel reads one.
    pub fn has_hidden_arguments(&self) -> bool {
        self.args.iter().any(|argument| argument.value_kind == "hidden_block_count_x")
    }

    /// Whether an argument shows that the launch adds LDS. A kernel may have that and no such argument.
    pub fn has_dynamic_lds(&self) -> bool {
        let kinds = ["dynamic_shared_pointer", "hidden_dynamic_lds_size"];
        self.args.iter().any(|argument| kinds.contains(&argument.value_kind))
    }
}
