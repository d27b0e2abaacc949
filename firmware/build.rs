//! Lists `images/WORKLOAD.ROLE.BACKEND.ISA.elf.zst`, so that a new image needs no line of code.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=images");
    let mut files = Vec::new();
    for entry in fs::read_dir("images")? {
        files.push(entry?.file_name().to_string_lossy().into_owned());
    }
    files.sort();

    let mut table = String::from("&[\n");
    for file in &files {
        let Some(stem) = file.strip_suffix(".elf.zst") else { continue };
        let [workload, role, backend, isa] = stem.split('.').collect::<Vec<_>>()[..] else {
            return Err(format!("images/{file} is not named WORKLOAD.ROLE.BACKEND.ISA").into());
        };
        writeln!(
            table,
            "Image {{ workload: {workload:?}, role: {role:?}, backend: {backend:?}, isa: {isa:?}, \
             compressed: include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/images/\", {file:?})) }},"
        )?;
    }
    table.push(']');
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("images.rs"), table)?;
    Ok(())
}
