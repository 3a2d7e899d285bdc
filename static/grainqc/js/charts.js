// Draws each chart when it comes into view. Plotly is large, so a page with no chart never loads it.

const MIN_SAVED_WIDTH = 480; // a phone saves a usable figure too

let plotlyLoaded;

function loadPlotly() {
  return (plotlyLoaded ??= new Promise((onload) => {
    document.head.append(
      Object.assign(document.createElement("script"), { src: document.body.dataset.plotly, onload }),
    );
  }));
}

async function draw(container) {
  await loadPlotly();
  const { data, layout } = JSON.parse(container.dataset.figure);
  await Plotly.newPlot(container, data, layout, { responsive: true, displayModeBar: false });
  container.on("plotly_click", ({ points: [point] }) => {
    const path = point.customdata ?? point.data.meta; // the URL of the point, or else of its trace
    if (/^\/\w/.test(path)) location.assign(path);
  });
  const button = container.querySelector(".save-chart");
  button.hidden = false;
  button.onclick = () => saveAsSvg(container);
}

// The file shows the chart as it is on screen, with its zoom and its hidden traces, but on white.
function saveAsSvg(container) {
  const name = `${document.querySelector("h1")?.firstChild.textContent ?? ""} ${container.getAttribute("aria-label")}`;
  const annotations = [...(container.layout.annotations ?? []), ...simulatedMark()];
  return Plotly.downloadImage(
    { data: container.data, layout: { ...container.layout, annotations, paper_bgcolor: "#fff" } },
    {
      format: "svg",
      filename: name
        .replace(/[^\p{L}\p{N}]+/gu, " ")
        .trim()
        .slice(0, 120),
      width: Math.max(container.clientWidth, MIN_SAVED_WIDTH),
      height: container.clientHeight,
    },
  );
}

// A saved chart of simulated data repeats the page's banner.
function simulatedMark() {
  const text = document.querySelector(".simulated")?.innerText.trim();
  return text ? [{ text, xref: "paper", yref: "paper", x: 0, y: 0, showarrow: false, font: { size: 9 } }] : [];
}

// Plotly does not redraw for printing, so a temporary viewBox scales each chart to the paper.
const svgLayers = () => document.querySelectorAll(".chart .main-svg");
addEventListener("beforeprint", () => {
  for (const layer of svgLayers())
    layer.setAttribute("viewBox", `0 0 ${layer.getAttribute("width")} ${layer.getAttribute("height")}`);
});
addEventListener("afterprint", () => svgLayers().forEach((layer) => layer.removeAttribute("viewBox")));

const observer = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      observer.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "10000px" },
);

export function drawCharts(root) {
  root.querySelectorAll(".chart").forEach((container) => observer.observe(container));
}
