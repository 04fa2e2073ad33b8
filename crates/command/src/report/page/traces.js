// The charts of logs: first all runs together, then each by itself.

const SYMBOLS = { Young: "circle", "Concurrent Start": "triangle-up", Mixed: "diamond", Full: "x" };
const SPACES = [
  { key: "old", name: "Old", letter: "O", colour: "#0072b2" },
  { key: "humongous", name: "Humongous", letter: "H", colour: "#cc79a7" },
  { key: "survivor", name: "Survivor", letter: "S", colour: "#e69f00" },
  { key: "eden", name: "Eden", letter: "E", colour: "#5cc4a4" },
];
const REGION_STATES = [
  { name: "Free", letter: ".", colour: "#f1f3f6" },
  ...SPACES,
  { name: "Candidate", letter: "C", colour: "#8fcbf0" },
];

const isTimed = (trace) => trace.span_ms != null;
const pausesOf = (trace) => trace.samples.map(([place, sample]) => ({ ...sample, place }));
const position = (trace, pause) => (!isTimed(trace) ? pause.place : pause.start_ms == null ? null : pause.start_ms / 1e3);
const positionAxis = (trace) => axis(isTimed(trace) ? "Time (s)" : "Pause number");
const describe = (pause) => literal(`GC(${pause.id}) ${pause.kind}: ${figure(pause.duration_ms)} ms`) + `<br>${literal(pause.detail)}`;
const seriesOf = (trace) => ({ name: shortened(trace.name), line: { color: colour(trace.index), width: 2 } });

function showTraces(traces) {
  traces.forEach((trace, index) => (trace.index = index));
  const cards = section("Pauses");
  summary(cards, traces);
  timeline(cards, traces.filter(isTimed), "Pauses over time");
  timeline(cards, traces.filter((trace) => !isTimed(trace)), "Pauses in order");
  percentiles(cards, traces);
  utilisation(cards, traces.filter((trace) => trace.utilisation.length));
  for (const trace of traces) {
    const own = section(swatch(trace.index, trace.name));
    occupancy(own, trace);
    phases(own, trace);
    predictions(own, trace);
    regionMap(own, trace);
    longest(own, trace);
  }
}

function summary(cards, traces) {
  const node = card(cards, "Summary", "", true);
  const share = (trace) => (trace.span_ms ? `${figure((100 * trace.total_ms) / trace.span_ms)}%` : "–");
  table(node, [
    { title: "Log", text: true, value: (trace) => swatch(trace.index, trace.name) },
    { title: "Collector", text: true, value: (trace) => trace.collector ?? "–" },
    { title: "Span (s)", value: (trace) => figure(isTimed(trace) ? trace.span_ms / 1e3 : null) },
    { title: "Pauses", value: (trace) => figure(trace.pauses) },
    { title: "Full", value: (trace) => figure(trace.kinds.Full?.count ?? 0) },
    { title: "Paused", value: share },
    { title: "Median (ms)", value: (trace) => figure(trace.median_ms) },
    { title: "p99 (ms)", value: (trace) => figure(trace.p99_ms) },
    { title: "Longest (ms)", value: (trace) => figure(trace.max_ms) },
    { title: "Target (ms)", value: (trace) => figure(trace.target_ms) },
    {
      title: "Over target",
      value: (trace) => figure(trace.target_ms == null ? null : trace.over_target),
      problem: (trace) => trace.over_target > 0,
    },
  ], traces);
  for (const trace of traces) {
    const notes = [...trace.notes];
    if (trace.target_ms == null) notes.push("The log states no pause target; --target-ms gives it one.");
    if (trace.samples.length < trace.pauses) {
      notes.push(`The charts of single pauses show ${figure(trace.samples.length)} of them: the longest of all, and the ` +
        "longest and the fullest of each stretch. All other figures count every pause.");
    }
    if (notes.length) node.append(element("p", "", `${trace.name}: ${notes.join(" ")}`));
  }
}

function timeline(cards, traces, title) {
  if (!traces.length) return;
  const series = traces.flatMap((trace) => {
    const pauses = pausesOf(trace);
    const common = { ...seriesOf(trace), legendgroup: `${trace.index}`, showlegend: false, x: pauses.map((pause) => position(trace, pause)) };
    const symbol = pauses.map((pause) => (Object.hasOwn(SYMBOLS, pause.kind) ? SYMBOLS[pause.kind] : "square"));
    const marker = { color: colour(trace.index), size: pauses.length > 600 ? 4.5 : 6.5, opacity: 0.75, symbol };
    const line = { color: colour(trace.index), width: 1.5, dash: "dash", shape: "hv" };
    return [
      { ...common, mode: "markers", marker, y: pauses.map((pause) => pause.duration_ms), hovertext: pauses.map(describe), hoverinfo: "text" },
      { ...common, mode: "lines", line, y: pauses.map((pause) => pause.target_ms), hoverinfo: "skip" },
      // Without a key of its own, the legend would show the symbol of the run's first pause.
      { ...common, mode: "markers", marker: { color: marker.color, size: 9 }, x: [null], y: [null], showlegend: true },
    ];
  });
  const caption = "● young  ▲ concurrent start  ◆ mixed  ✖ full  ■ other. Dashed lines are targets. Drag to zoom.";
  const yaxis = timeAxis("Pause (ms)", series.flatMap(({ y }) => y));
  chart(card(cards, title, caption, true), series, { height: 360, xaxis: positionAxis(traces[0]), yaxis });
}

function percentiles(cards, traces) {
  const series = traces.map((trace) => ({
    ...seriesOf(trace),
    mode: "lines",
    x: trace.quantiles.map(([quantile]) => 1 / (1 - quantile)),
    y: trace.quantiles.map(([, length]) => length),
    hovertext: trace.quantiles.map(([quantile, length]) => `${+(100 * quantile).toPrecision(7)}%: ${figure(length)} ms`),
    hoverinfo: "text",
  }));
  const ticks = [0, 50, 90, 99, 99.9, 99.99, 99.999, 99.9999];
  const xaxis = axis("Percentile", { type: "log", tickvals: ticks.map((tick) => 100 / (100 - tick)), ticktext: ticks.map((tick) => `${tick}%`) });
  const yaxis = timeAxis("Pause (ms)", series.flatMap(({ y }) => y));
  chart(card(cards, "Percentiles", "Each line ends at its longest pause."), series, { xaxis, yaxis });
}

function utilisation(cards, traces) {
  if (!traces.length) return;
  const series = traces.map((trace) => ({
    ...seriesOf(trace),
    mode: "lines+markers",
    x: trace.utilisation.map(([window]) => window),
    y: trace.utilisation.map(([, share]) => share),
  }));
  const caption = "The least share of any window that pauses left to the program. Higher is better.";
  chart(card(cards, "Minimum mutator utilisation", caption), series, {
    xaxis: axis("Window (ms)", { type: "log", dtick: 1 }),
    yaxis: axis("Utilisation", { range: [-0.03, 1.03], tickformat: ".0%", hoverformat: ".1%" }),
  });
}

function occupancy(cards, trace) {
  const measured = pausesOf(trace).filter((pause) => pause.memory && position(trace, pause) != null);
  const split = measured.filter((pause) => pause.memory.generations);
  const pauses = split.length ? split : measured;
  if (!pauses.length) return;
  const x = pauses.flatMap((pause) => [0, isTimed(trace) ? pause.duration_ms / 1e3 : 0].map((offset) => position(trace, pause) + offset));
  const area = (name, fillcolor, amounts) => ({
    name, x, y: pauses.flatMap(({ memory }) => amounts(memory)), stackgroup: "heap", mode: "lines", fillcolor, line: { width: 0, color: fillcolor },
  });
  const areas = split.length
    ? SPACES.map((space) => area(space.name, space.colour, (memory) => memory.generations[space.key]))
    : [area("In use", colour(0), (memory) => memory.used)];
  const y = pauses.flatMap(({ memory }) => [memory.capacity, memory.capacity]);
  const capacity = { name: "Capacity", x, y, mode: "lines", line: { color: MUTED, width: 1.5, dash: "dot" } };
  const caption = split.length ? "Before and after each pause." : "Before and after each pause. This log does not give the generations.";
  chart(card(cards, "Occupancy", caption), [...areas, capacity], {
    hovermode: "x unified",
    xaxis: positionAxis(trace),
    yaxis: axis("MiB", { rangemode: "tozero", hoverformat: ".1f" }),
  });
}

function phases(cards, trace) {
  const kinds = Object.entries(trace.kinds).filter(([, totals]) => totals.phases.length && totals.total_ms > 0);
  if (!kinds.length) return;
  const lengths = kinds.map(([, totals]) => {
    const named = new Map(totals.phases.filter(([name, length]) => name !== "Other" && length > 0));
    return named.set("Other", Math.max(0, [...named.values()].reduce((rest, length) => rest - length, totals.total_ms)));
  });
  const names = [...new Set(lengths.flatMap((named) => [...named.keys()]))].filter((name) => name !== "Other");
  const y = kinds.map(([kind, totals]) => `${literal(kind)}<br>${figure(totals.count)} × ${figure(totals.total_ms / totals.count)} ms`);
  const series = [...names, "Other"].map((name, index) => ({
    type: "bar",
    orientation: "h",
    name: literal(name),
    y,
    x: kinds.map(([, totals], row) => (lengths[row].get(name) ?? 0) / totals.total_ms),
    hovertext: kinds.map(([, totals], row) => `${literal(name)}: ${figure((lengths[row].get(name) ?? 0) / totals.count)} ms a pause`),
    hoverinfo: "text",
    marker: { color: name === "Other" ? "#c9d0d8" : colour(index), opacity: index < PALETTE.length ? 1 : 0.55 },
  }));
  chart(card(cards, "Phases", "Where each kind of pause spends its time, with its count and mean length."), series, {
    height: 200 + 40 * Math.max(kinds.length, 3),
    barmode: "stack",
    xaxis: axis("", { tickformat: ".0%" }),
    yaxis: axis("", { type: "category", showgrid: false }),
  });
}

function predictions(cards, trace) {
  const pauses = pausesOf(trace).filter((pause) => pause.predicted_ms != null);
  if (!pauses.length) return;
  const series = [...new Set(pauses.map((pause) => pause.kind))].map((kind, index) => {
    const own = pauses.filter((pause) => pause.kind === kind);
    return {
      name: literal(kind),
      mode: "markers",
      marker: { color: colour(index), size: 6, opacity: 0.7 },
      x: own.map((pause) => pause.predicted_ms),
      y: own.map((pause) => pause.duration_ms),
      hovertext: own.map(describe),
      hoverinfo: "x+text",
    };
  });
  const ends = [0, Math.max(...pauses.map((pause) => pause.predicted_ms))];
  series.push({ x: ends, y: ends, mode: "lines", line: { color: MUTED, width: 1, dash: "dash" }, showlegend: false, hoverinfo: "skip" });
  chart(card(cards, "Predicted against actual", "Pauses above the line took longer than predicted."), series, {
    xaxis: axis("Predicted (ms)", { rangemode: "tozero" }),
    yaxis: axis("Actual (ms)", { rangemode: "tozero" }),
  });
}

function regionMap(cards, trace) {
  const maps = trace.region_maps;
  const rows = Math.max(0, ...maps.map(([, letters]) => letters.length));
  if (!rows) return;
  const step = Math.ceil(trace.regions / rows);
  const states = new Map(REGION_STATES.map(({ letter }, index) => [letter, index]));
  const count = REGION_STATES.length;
  const heatmap = {
    type: "heatmap",
    x: maps.map(([at]) => at / 1e3),
    y0: 0,
    dy: step,
    z: Array.from({ length: rows }, (_, row) => maps.map(([, letters]) => states.get(letters[row]) ?? null)),
    zmin: -0.5,
    zmax: count - 0.5,
    colorscale: REGION_STATES.flatMap((state, index) => [[index / count, state.colour], [(index + 1) / count, state.colour]]),
    showscale: false,
    hoverinfo: "x+y",
  };
  const keys = REGION_STATES.map((state) => ({
    name: state.name, x: [null], y: [null], mode: "markers", marker: { color: state.colour, size: 11, symbol: "square", line: { color: MUTED, width: 0.5 } },
  }));
  const caption = `${figure(trace.regions)} regions${step > 1 ? `, one in ${step} drawn,` : ""} after ${maps.length} of the pauses.`;
  chart(card(cards, "Regions", caption), [heatmap, ...keys], {
    xaxis: axis("Time (s)", { showgrid: false }),
    yaxis: axis("Region", { showgrid: false }),
  });
}

function longest(cards, trace) {
  const pauses = pausesOf(trace).sort((a, b) => b.duration_ms - a.duration_ms).slice(0, 5);
  table(card(cards, "Longest pauses", "", true), [
    { title: "Pause", text: true, value: (pause) => `GC(${pause.id}) ${pause.kind}` },
    { title: "Cause and outcome", text: true, value: (pause) => pause.detail },
    { title: "At (s)", value: (pause) => (pause.start_ms == null ? "–" : (pause.start_ms / 1e3).toFixed(3)) },
    { title: "Length (ms)", value: (pause) => figure(pause.duration_ms), problem: (pause) => pause.duration_ms > (pause.target_ms ?? Infinity) },
  ], pauses);
}
