// Draws each chart when it comes into view. Plotly is large, so a page with no chart never loads it.

let plotly;

function loadPlotly() {
  return (plotly ??= new Promise((onload) => {
    document.head.append(Object.assign(document.createElement("script"), { src: document.body.dataset.plotly, onload }));
  }));
}

async function draw(box) {
  await loadPlotly();
  const { data, layout } = JSON.parse(box.dataset.figure);
  await Plotly.newPlot(box, data, layout, { responsive: true, displayModeBar: false });
  box.on("plotly_click", ({ points: [point] }) => {
    const path = point.customdata ?? point.data.meta; // a point's own page, or its curve's
    if (/^\/\w/.test(path)) location.assign(path);
  });
}

// Paper is narrower than the screen, and Plotly does not redraw for it.
const layers = () => document.querySelectorAll(".chart .main-svg");
addEventListener("beforeprint", () => {
  for (const layer of layers()) layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
});
addEventListener("afterprint", () => layers().forEach((layer) => layer.removeAttribute("viewBox")));

const watcher = new IntersectionObserver(
  (sightings) => {
    for (const { target } of sightings.filter((sighting) => sighting.isIntersecting)) {
      watcher.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "10000px" },
);

export function drawCharts(root) {
  root.querySelectorAll(".chart").forEach((box) => watcher.observe(box));
}
