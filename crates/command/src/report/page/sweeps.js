// The charts of sweeps: a section for each workload.

const SWEEP_COLUMNS = [
  ["wall_s", "Wall (s)"],
  ["cpu_s", "CPU (s)"],
  ["pause_p99_ms", "p99 pause (ms)"],
  ["pause_max_ms", "Longest pause (ms)"],
  ["young_pauses", "Young"],
  ["mixed_pauses", "Mixed"],
  ["full_pauses", "Full"],
];

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups];
}

function withInterval(estimate) {
  if (!estimate) return "–";
  return estimate.ci95 ? `${figure(estimate.mean)} ± ${figure(+estimate.ci95.toPrecision(2))}` : figure(estimate.mean);
}

function showSweep({ name, results }) {
  for (const [workload, cells] of grouped(results.cells, (cell) => cell.workload)) {
    const cards = section(`Sweep of ${workload}`);
    tradeOff(cards, results.axes, cells, "pause_p99_ms", "p99 pause");
    tradeOff(cards, results.axes, cells, "pause_max_ms", "longest pause");
    const node = card(cards, "Configurations", `From ${name}. Means of the runs that succeeded, with 95% confidence intervals.`, true);
    if (results.runs.length < results.planned_runs) {
      node.append(element("p", "problem", `The sweep is unfinished: ${results.runs.length} of ${results.planned_runs} runs.`));
    }
    const failure = { title: "Failure", text: true, value: (cell) => cell.failure ?? "", problem: () => true };
    table(node, [
      ...results.axes.map((title, index) => ({ title, text: true, value: (cell) => cell.values[index] })),
      { title: "Succeeded", value: (cell) => `${cell.runs - cell.failed} of ${cell.runs}`, problem: (cell) => cell.failed > 0 },
      ...SWEEP_COLUMNS.map(([key, title]) => ({ title, value: (cell) => withInterval(cell.figures[key]) })),
      ...(cells.some((cell) => cell.failed) ? [failure] : []),
    ], cells);
  }
}

// A line runs along the pause target, or else the last axis. The other axes tell the lines apart.
function tradeOff(cards, axes, cells, key, title) {
  const measured = cells.filter(({ figures }) => figures[key] && figures.wall_s?.mean > 0);
  if (!measured.length) return;
  const along = axes.includes("pause_ms") ? axes.indexOf("pause_ms") : axes.length - 1;
  const settings = (cell) => axes.map((name, index) => `${name} ${cell.values[index]}`);
  const fastest = Math.min(...measured.map((cell) => cell.figures.wall_s.mean));
  const throughput = (cell) => fastest / cell.figures.wall_s.mean;
  const lines = grouped(measured, (cell) => settings(cell).filter((_, index) => index !== along).join(", "));
  const series = lines.map(([name, own], index) => {
    const bars = (array) => ({ type: "data", array, color: `${colour(index)}77`, thickness: 1.2, width: 3 });
    return {
      name: shortened(name),
      mode: axes[along] === "collector" ? "markers+text" : "lines+markers+text",
      line: { color: colour(index), width: 1.5 },
      marker: { color: colour(index), size: 9 },
      x: own.map((cell) => cell.figures[key].mean),
      y: own.map(throughput),
      error_x: bars(own.map((cell) => cell.figures[key].ci95)),
      error_y: bars(own.map((cell) => (throughput(cell) * cell.figures.wall_s.ci95) / cell.figures.wall_s.mean)),
      text: own.map((cell) => literal(`${cell.values[along] ?? ""}${axes[along] === "pause_ms" ? " ms" : ""}`)),
      textposition: "top right",
      textfont: { color: colour(index) },
      cliponaxis: false,
      hovertext: own.map((cell) =>
        [...settings(cell), `${withInterval(cell.figures.wall_s)} s`, `${title} ${withInterval(cell.figures[key])} ms`].map(literal).join("<br>")),
      hoverinfo: "text",
    };
  });
  const caption = `Up and left is better. Bars are 95% confidence intervals${axes.length ? `, and labels give ${axes[along]}` : ""}.`;
  const xaxis = timeAxis(`${title} (ms)`, series.flatMap(({ x }) => x));
  chart(card(cards, `Throughput against ${title}`, caption), series, {
    height: 380,
    showlegend: lines.length > 1,
    xaxis,
    yaxis: axis("Throughput, relative to the fastest", { tickformat: ".0%", rangemode: "tozero" }),
  });
}
