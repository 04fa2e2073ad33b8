// Put first in a page under test. Once it is drawn, replaces the document with a description of what is on screen.

const problems = [];
const escaped = (letter) => `\\u00${letter.charCodeAt(0).toString(16)}`;
addEventListener("error", (event) => problems.push(event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(`blocked ${event.blockedURI}`));

function describeScreen() {
  if (!document.body.dataset.state) return setTimeout(describeScreen, 50);
  const all = (node, selector) => [...node.querySelectorAll(selector)];
  const texts = (node, selector) => all(node, selector).map((found) => found.textContent);
  const cards = all(document, ".card").map((card) => ({
    title: card.querySelector("h3").textContent,
    points: all(card, ".scatterlayer .point").length,
    shapes: all(card, ".scatterlayer .js-line, .scatterlayer .js-fill, .barlayer .point, .heatmaplayer image").length,
    errorBars: all(card, ".errorbar path").length,
    legend: texts(card, ".legendtext"),
    rows: all(card, "tbody tr").map((row) => texts(row, "td")),
  }));
  const screen = {
    state: document.body.dataset.state,
    problems,
    cards,
    injected: all(document, "main img, main script, main a[href], main a[*|href], main b").length,
    overflows: document.documentElement.scrollWidth > innerWidth,
  };
  document.documentElement.textContent = `SCREEN ${JSON.stringify(screen).replace(/[<>&]/g, escaped)} END`;
}

addEventListener("load", describeScreen);
