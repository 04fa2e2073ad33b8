//! Copies the shipped modules into the build directory, with a dormant switch at each place in [`faults::FAULTS`].
//!
//! A switch keeps the shipped expression and its line number. It takes the other branch only in a broken twin.

mod faults;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use faults::{FAULTS, Fault};

const LAYERS: [&str; 5] = ["object", "space", "barrier", "threads", "phase"];
const PHASES: [&str; 5] = ["evacuate", "frontier", "mark", "rebuild", "references"];

fn main() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../src");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let shipped = out.join("shipped");
    println!("cargo::rerun-if-changed={}", source.display());
    println!("cargo::rustc-check-cfg=cfg(g1gc_loom)");
    println!("cargo::rustc-cfg=g1gc_loom");

    LAYERS.iter().for_each(|layer| copy_directory(&source.join(layer), &shipped.join(layer)));
    write(&shipped.join("phase/mod.rs"), &PHASES.map(|phase| format!("pub mod {phase};\n")).concat());
    // Its threads are rayon's, which loom cannot schedule.
    write(&shipped.join("threads/gang.rs"), "pub use crate::sync::Gang;\n");
    write(&shipped.join("config/mod.rs"), &without_serde(&read(&source.join("config/units.rs"))));
    let events = without_serde(&read(&source.join("telemetry/event.rs")));
    let records = items(&events, &["pub enum Outcome ", "pub struct WorkerTimes "]);
    write(&shipped.join("telemetry/mod.rs"), &format!("use std::time::Duration;\n{records}"));
    let alarm = items(&read(&source.join("sync/mod.rs")), &["pub struct Alarm ", "impl Alarm "]);
    write(&shipped.join("sync/alarm.rs"), &alarm);

    let mut root = String::new();
    for module in LAYERS.into_iter().chain(["config", "telemetry"]) {
        let path = shipped.join(module).join("mod.rs");
        // The main crate lints these, and uses the parts that no model does.
        writeln!(root, "#[doc(hidden)] #[allow(warnings, clippy::all)] #[path = {path:?}] pub mod {module};").unwrap();
    }
    let stale: Vec<_> = FAULTS.iter().filter(|fault| !plant(fault, &shipped)).map(|fault| fault.name).collect();
    stale.iter().for_each(|name| println!("cargo::warning=the fault `{name}` no longer fits the shipped code"));
    writeln!(root, "const STALE_FAULTS: &[&str] = &{stale:?};").unwrap();
    write(&out.join("shipped.rs"), &root);
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

fn write(path: &Path, text: &str) {
    let written = fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}

fn copy_directory(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap_or_else(|error| panic!("cannot list {}: {error}", from.display())) {
        let path = entry.unwrap().path();
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy_directory(&path, &target);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            // The models are a crate of their own.
            write(&target, &read(&path).replace("\r\n", "\n").replace("pub(crate)", "pub"));
        }
    }
}

fn without_serde(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.contains("serde"));
    lines.map(|line| line.replace(", Serialize, Deserialize", "") + "\n").collect()
}

/// The top-level items that contain `heads`, with their attributes.
fn items(text: &str, heads: &[&str]) -> String {
    let text = text.replace("\r\n", "\n");
    let item = |head: &&str| {
        let at = text.find(head).unwrap_or_else(|| panic!("the shipped code has no `{head}`"));
        &text[text[..at].rfind("\n\n").unwrap_or(0)..at + text[at..].find("\n}\n").expect("an item ends") + 3]
    };
    heads.iter().map(item).collect()
}

/// Says whether the place was found.
fn plant(&Fault { name, file, function, shipped, broken }: &Fault, directory: &Path) -> bool {
    let path = directory.join(file);
    let Ok(mut text) = fs::read_to_string(&path) else { return false };
    let Some(head) = ["(", "<"].iter().find_map(|next| text.find(&format!("fn {function}{next}"))) else {
        return false;
    };
    let indent = text[text[..head].rfind('\n').map_or(0, |at| at + 1)..].chars().take_while(|&c| c == ' ').count();
    let length = text[head..].find(&format!("\n{}}}", " ".repeat(indent))).unwrap_or(0);
    let Some(start) = text[head..head + length].find(shipped).map(|at| head + at) else { return false };
    let switch = format!("(if !crate::model::is_injected({name:?}) {{ {shipped} }} else {{ {broken} }})");
    text.replace_range(start..start + shipped.len(), &switch);
    write(&path, &text);
    true
}
