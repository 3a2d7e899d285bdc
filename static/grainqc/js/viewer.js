// The capture viewer: draws outlines, and lets the user drag a region, strike out an object or accept an excluded one.

import { callApi, pageData, showToast } from "./api.js";
import { Labels } from "./labels.js";
import { Zoom } from "./zoom.js";

const data = pageData("viewer-data");
const svg = document.getElementById("viewer");
const panel = document.getElementById("picked");
const drawButton = document.getElementById("draw-region");
const shapes = new Map(); // maps each object, measured or excluded, to its polygon
let zoom, labels, selected, region;

function addShape(name, attributes) {
  const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, name));
  Object.entries(attributes).forEach((attribute) => shape.setAttribute(...attribute));
  return shape;
}

function renderOutline(object) {
  const classId = object.defect_class ?? object.call;
  const shape = shapes.get(object);
  shape.classList.toggle("struck", object.struck);
  shape.classList.toggle("defect", !object.struck && Boolean(classId) && classId !== data.classes[0].id);
  if (object === selected) selectObject(object);
}

function describe(object) {
  if (object.reason) return panel.dataset[object.reason];
  if (object.struck) return panel.dataset.struck;
  if (object.defect_class) return `✓ ${labels.classes.get(object.defect_class).name}`;
  return object.call ? `${labels.classes.get(object.call).name}?` : panel.dataset.unlabelled;
}

function selectObject(object) {
  shapes.get(selected)?.classList.remove("picked");
  selected = object;
  shapes.get(selected).classList.add("picked");
  panel.hidden = false;
  panel.firstElementChild.textContent = describe(object);
  const availableActions = object.reason ? ["accept", "dismiss"] : [object.struck ? "restore" : "strike"];
  panel
    .querySelectorAll("button")
    .forEach((button) => (button.hidden = !availableActions.includes(button.dataset.action)));
}

const updateCapture = (changes) =>
  callApi("PATCH", data.captureUrl, changes).then(
    () => location.reload(),
    (error) => showToast(error.message),
  );

const actions = {
  strike: () => labels.set([[selected, { defect_class: null, struck: true }]]),
  restore: () => labels.set([[selected, { defect_class: null, struck: false }]]),
  accept: () => updateCapture({ accepted: [...data.accepted, selected.point] }),
  dismiss: () => updateCapture({ dismissed: [...data.dismissed, selected.point] }),
};

function showRegion([x, y, width, height]) {
  region?.remove();
  region = addShape("rect", { x, y, width, height });
}

function boxBetween(start, end) {
  const clamp = (value, axis) => Math.round(Math.max(0, Math.min(value, data.size[axis])));
  const [xs, ys] = [
    [start.x, end.x],
    [start.y, end.y],
  ].map((ends, axis) => ends.map((value) => clamp(value, axis)));
  return [Math.min(...xs), Math.min(...ys), Math.abs(xs[1] - xs[0]), Math.abs(ys[1] - ys[0])];
}

function onPointerDown(down) {
  const start = zoom.pointAt(down);
  const drawing = svg.classList.contains("drawing");
  svg.setPointerCapture(down.pointerId);
  svg.onpointermove = (move) => {
    const here = zoom.pointAt(move);
    if (drawing) showRegion(boxBetween(start, here));
    else zoom.pan(start.x - here.x, start.y - here.y);
  };
  svg.onpointerup = svg.onpointercancel = (up) => {
    svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
    const dragged = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 5;
    const clicked = [...shapes].find(([, shape]) => shape === down.target);
    if (drawing && dragged) updateCapture({ region: boxBetween(start, zoom.pointAt(up)) });
    else if (!dragged && clicked && panel) selectObject(clicked[0]);
  };
}

async function drawOutlines() {
  const outlines = await (await fetch(data.outlinesUrl)).json();
  const dismissed = new Set(data.dismissed.map(String));
  data.excluded.forEach((object, index) => {
    if (dismissed.has(String(object.point))) object.reason = "clutter";
    shapes.set(object, addShape("polygon", { points: outlines.excluded[index], class: `excluded ${object.reason}` }));
  });
  const polygons = outlines.objects.map((points) => addShape("polygon", { points }));
  for (const object of data.objects) {
    shapes.set(object, polygons[object.row]);
    renderOutline(object);
  }
}

function showNextExcluded(reason) {
  const sameReason = data.excluded.filter((object) => object.reason === reason);
  selectObject(sameReason[(sameReason.indexOf(selected) + 1) % sameReason.length]);
  zoom.focusOn(shapes.get(selected));
}

if (data) {
  const onClick = (selector, handler) =>
    document
      .querySelectorAll(selector)
      .forEach((element) => (element.onclick = () => handler(element.dataset, element)));
  zoom = new Zoom(svg, data.size);
  labels = new Labels(data, renderOutline);
  svg.onpointerdown = onPointerDown;
  onClick("[data-zoom]", ({ zoom: factor }) => zoom.by(Number(factor)));
  onClick("[data-visit]", ({ visit }) => showNextExcluded(visit));
  onClick("#picked button", ({ action }) => actions[action]());
  onClick("#show-outlines", (_, box) => svg.classList.toggle("bare", !box.checked));
  onClick("#draw-region", () => (drawButton.ariaPressed = svg.classList.toggle("drawing")));
  onClick("#clear-region", () => updateCapture({ region: null }));
  if (data.region) showRegion(data.region);
  drawOutlines();
}
