// Draws everything. The body's `data-state` then says "drawn" or "failed".

async function draw() {
  const findings = JSON.parse(document.getElementById("findings").textContent);
  findings.sweeps.forEach(showSweep);
  if (findings.traces.length) showTraces(findings.traces);
  for (const drawChart of pendingCharts) await drawChart();
}

draw().then(
  () => (document.body.dataset.state = "drawn"),
  (error) => {
    document.body.dataset.state = "failed";
    document.querySelector("main").prepend(element("p", "", `The page could not be drawn: ${error}`));
  },
);
