//! Tells the package that links the plugin where the shim's sources are.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=sources={}/llvm/shim", std::env::var("CARGO_MANIFEST_DIR").unwrap());
}
