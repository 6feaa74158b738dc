//! Why a module cannot be lowered rightly. Each message names the symbols, the cause and the remedy.

use thiserror::Error;

#[derive(Debug, Error)]
pub enum LdsError {
    #[error(
        "Module cannot mix absolute and non-absolute LDS GVs: {placed} has an address and {unplaced} has none. \
         Link all device code before lowering any of it"
    )]
    Mixed { placed: String, unplaced: String },

    #[error(
        "kernel {kernel} reaches {first} and {second}, whose fixed addresses overlap. If they come from modules \
         that were lowered apart, link the modules first and lower the result"
    )]
    Overlap { kernel: String, first: String, second: String },

    #[error(
        "kernel {kernel} may call {function}, whose LDS addresses were laid out without that kernel. Link all \
         device code before lowering any of it"
    )]
    ForeignLayout { kernel: String, function: String },

    #[error(
        "kernel {kernel} reaches {variable}, whose fixed address makes it end at byte {end}, but reserves only \
         {reserved} bytes of LDS. Remove the variable's !absolute_symbol, or give the kernel \
         \"amdgpu-lds-size\"=\"{end}\""
    )]
    Unreserved { kernel: String, variable: String, end: u64, reserved: u64 },

    #[error(
        "cannot lower LDS {variable} to kernel access as it is reachable from multiple kernels, {} and {}. Use \
         another strategy than 'kernel'", kernels[0], kernels[1]
    )]
    Ambiguous { variable: String, kernels: [String; 2] },

    #[error(
        "the initializer of {holder} holds the address of LDS variable {variable}, which exists only while a \
         kernel runs and may differ between kernels. Take the address in a function instead"
    )]
    InInitializer { holder: String, variable: String },

    #[error(
        "shader {shader} calls {function}, which uses LDS variable {variable}; only kernels can give LDS to the \
         functions that they call. Inline the function, or pass it the address"
    )]
    BelowShader { shader: String, function: String, variable: String },

    #[error(
        "{0} comes from an earlier lowering, which a second one would contradict. Link all device code before lowering any of it"
    )]
    LoweredBefore(String),

    /// Laid out by `over_limit`.
    #[error("{0}")]
    OverLimit(String),
}
