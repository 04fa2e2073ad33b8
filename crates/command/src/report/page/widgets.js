// Cards, tables and charts. Text from a log reaches the page only through `element` and `literal`.

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a5cc6", "#8c6d31", "#9bb11f"];
const MUTED = "#8792a0";
const colour = (index) => PALETTE[index % PALETTE.length];
const pendingCharts = [];

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Plotly reads tags and entities in labels.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Keeps the end of a long path, which is what tells files apart.
const shortened = (text) => literal(text.length > 44 ? `…${text.slice(-43)}` : text);

function figure(value) {
  if (value == null) return "–";
  return value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

function section(title) {
  const cards = element("div", "cards");
  document.querySelector("main").append(element("section", "", element("h2", "", title), cards));
  return cards;
}

function card(cards, title, caption, wide) {
  const node = element("figure", wide ? "card wide" : "card", element("h3", "", title));
  if (caption) node.append(element("p", "", caption));
  cards.append(node);
  return node;
}

// A column is `{ title, value(row, index), text?, problem?(row) }`.
function table(parent, columns, rows) {
  const alignment = (column) => (column.text ? "text" : "");
  const head = element("tr", "", ...columns.map((column) => element("th", alignment(column), column.title)));
  const body = element("tbody", "");
  rows.forEach((row, index) => {
    const cell = (column) =>
      element("td", `${alignment(column)} ${column.problem?.(row) ? "problem" : ""}`, column.value(row, index));
    body.append(element("tr", "", ...columns.map(cell)));
  });
  parent.append(element("div", "scroll", element("table", "", element("thead", "", head), body)));
}

function swatch(index, text) {
  const dot = element("span", "swatch");
  dot.style.background = colour(index);
  return element("span", "", dot, text);
}

function axis(title, settings) {
  const plain = { gridcolor: "#edf0f3", linecolor: "#c9d0d8", zeroline: false, automargin: true };
  return { title: { text: title, standoff: 8 }, ...plain, ...settings };
}

// An axis of milliseconds: logarithmic if a few long values would flatten the rest.
function timeAxis(title, values) {
  const sorted = values.filter((value) => value > 0).sort((a, b) => a - b);
  const ratio = sorted.at(-1) / sorted[sorted.length >> 1];
  if (!(ratio > 12)) return axis(title, { rangemode: "tozero" });
  return axis(title, { type: "log", dtick: sorted.at(-1) / sorted[0] > 1e3 ? 1 : "D2", minorloglabels: "complete" });
}

// Charts are drawn once every card is in place, so that each knows its width.
function chart(parent, series, layout) {
  const node = element("div", "chart");
  parent.append(node);
  const base = {
    height: 320,
    margin: { l: 56, r: 16, t: 24, b: 44 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#1d2733" },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
    hovermode: "closest",
  };
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  const settings = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtons };
  pendingCharts.push(() => Plotly.newPlot(node, series, { ...base, ...layout }, settings));
}
