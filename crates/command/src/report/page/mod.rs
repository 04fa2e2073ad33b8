//! The page: a template, its scripts, Plotly and the data, all in one file.

use std::path::Path;

use anyhow::Context;

use super::read::Findings;

/// Writes the page that shows `findings`.
pub fn write(findings: &Findings, path: &Path) -> anyhow::Result<()> {
    // In JSON a `<` can only be inside a string. Escaped, it cannot end the script element.
    let data = serde_json::to_string(findings)?.replace('<', "\\u003c");
    let page = format!(
        include_str!("template.html"),
        style = include_str!("style.css"),
        data = data,
        plotly_licence = include_str!("plotly/LICENSE"),
        plotly = include_str!("plotly/plotly-cartesian.min.js"),
        script = concat!(
            include_str!("widgets.js"),
            include_str!("traces.js"),
            include_str!("sweeps.js"),
            include_str!("main.js")
        ),
    );
    std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))
}
