use g1gc::config::{flag_help, flag_reference};

use crate::parse;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/flags.md");
const MARKER: &str = "<!-- The rest is made from the code: UPDATE_DOCS=1 cargo test --test flags manual -->\n";

#[test]
fn the_page_is_in_step_with_the_table() {
    let page = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (introduction, tables) = page.split_once(MARKER).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, format!("{introduction}{MARKER}{}", flag_reference())).unwrap();
    }
    assert!(tables == flag_reference(), "docs/flags.md was out of step; see the comment in it");
}

#[test]
fn help_shows_each_default() {
    let help = flag_help();
    let entry = help.lines().skip_while(|line| line.trim() != "-XX:MaxGCPauseMillis=<ms>").nth(1).unwrap();
    assert!(entry.ends_with("[default: 200]"), "{entry}");
}

#[test]
fn final_flags_say_where_each_value_came_from() {
    let text = parse("-Xmx4g").unwrap().final_flags();
    let row = |name| {
        let line = text.lines().find(|line| line.contains(&format!(" {name} "))).unwrap();
        line.split_whitespace().skip(3).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(row("MaxHeapSize"), "4294967296 {product} {command line}");
    assert_eq!(row("G1HeapRegionSize"), "2097152 {product} {ergonomic}");
    assert_eq!(row("UseG1GC"), "true {product} {default}");
}
