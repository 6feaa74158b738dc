//! Merges objects, to hold the result against LLVM's tools.
//!
//! `merge OUTPUT [--localize=NAME] [--drop=NAME] OBJECT...`

use std::error::Error;
use std::{env, fs};

use amdgpu_rs_code_object::{Rules, merge};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let output = arguments.next().ok_or("usage: merge OUTPUT [--localize=NAME] [--drop=NAME] OBJECT...")?;
    let (mut rules, mut objects) = (Rules::default(), Vec::new());
    for argument in arguments {
        match argument.split_once('=') {
            Some(("--localize", name)) => _ = rules.localize.insert(name.into()),
            Some(("--drop", name)) => _ = rules.drop_if_unreferenced.insert(name.into()),
            _ => objects.push(fs::read(&argument).map_err(|error| format!("{argument}: {error}"))?),
        }
    }
    Ok(fs::write(output, merge(&objects, &rules).map_err(|error| error.to_string())?)?)
}
