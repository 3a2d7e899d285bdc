// One capture with its outlines. A person can drag a region, strike out an object, or accept an excluded one.

import { call, pageData, toast } from "./api.js";
import { Labels } from "./labels.js";
import { Zoom } from "./zoom.js";

const data = pageData("viewer-data");
const svg = document.getElementById("viewer");
const panel = document.getElementById("picked");
const drawButton = document.getElementById("draw-region");
const shapes = new Map(); // of each object, measured or excluded
let zoom, labels, picked, region;

function addShape(name, attributes) {
  const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, name));
  Object.entries(attributes).forEach((attribute) => shape.setAttribute(...attribute));
  return shape;
}

function paint(object) {
  const takenFor = object.defect_class ?? object.call;
  const shape = shapes.get(object);
  shape.classList.toggle("struck", object.struck);
  shape.classList.toggle("defect", !object.struck && Boolean(takenFor) && takenFor !== data.classes[0].id);
  if (object === picked) pick(object);
}

function describe(object) {
  if (object.reason) return panel.dataset[object.reason];
  if (object.struck) return panel.dataset.struck;
  if (object.defect_class) return `✓ ${labels.classes.get(object.defect_class).name}`;
  return object.call ? `${labels.classes.get(object.call).name}?` : panel.dataset.unlabelled;
}

function pick(object) {
  shapes.get(picked)?.classList.remove("picked");
  shapes.get((picked = object)).classList.add("picked");
  panel.hidden = false;
  panel.firstElementChild.textContent = describe(object);
  const offered = object.reason ? ["accept", "dismiss"] : [object.struck ? "restore" : "strike"];
  panel.querySelectorAll("button").forEach((button) => (button.hidden = !offered.includes(button.dataset.action)));
}

const revise = (changes) => call("PATCH", data.captureUrl, changes).then(() => location.reload(), (error) => toast(error.message));

const actions = {
  strike: () => labels.set([[picked, { defect_class: null, struck: true }]]),
  restore: () => labels.set([[picked, { defect_class: null, struck: false }]]),
  accept: () => revise({ accepted: [...data.accepted, picked.point] }),
  dismiss: () => revise({ dismissed: [...data.dismissed, picked.point] }),
};

function showRegion([x, y, width, height]) {
  region?.remove();
  region = addShape("rect", { x, y, width, height });
}

function boxBetween(start, end) {
  const within = (value, axis) => Math.round(Math.max(0, Math.min(value, data.size[axis])));
  const [xs, ys] = [[start.x, end.x], [start.y, end.y]].map((ends, axis) => ends.map((value) => within(value, axis)));
  return [Math.min(...xs), Math.min(...ys), Math.abs(xs[1] - xs[0]), Math.abs(ys[1] - ys[0])];
}

function onPointerDown(down) {
  const start = zoom.pointAt(down);
  const drawing = svg.classList.contains("drawing");
  svg.setPointerCapture(down.pointerId);
  svg.onpointermove = (move) => {
    const here = zoom.pointAt(move);
    drawing ? showRegion(boxBetween(start, here)) : zoom.pan(start.x - here.x, start.y - here.y);
  };
  svg.onpointerup = svg.onpointercancel = (up) => {
    svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
    const dragged = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 5;
    const clicked = [...shapes].find(([, shape]) => shape === down.target);
    if (drawing && dragged) revise({ region: boxBetween(start, zoom.pointAt(up)) });
    else if (!dragged && clicked && panel) pick(clicked[0]);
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
    paint(object);
  }
}

function visitNext(reason) {
  const alike = data.excluded.filter((object) => object.reason === reason);
  pick(alike[(alike.indexOf(picked) + 1) % alike.length]);
  zoom.visit(shapes.get(picked));
}

if (data) {
  const onClick = (selector, act) => document.querySelectorAll(selector).forEach((e) => (e.onclick = () => act(e.dataset, e)));
  zoom = new Zoom(svg, data.size);
  labels = new Labels(data, paint);
  svg.onpointerdown = onPointerDown;
  onClick("[data-zoom]", ({ zoom: factor }) => zoom.by(Number(factor)));
  onClick("[data-visit]", ({ visit }) => visitNext(visit));
  onClick("#picked button", ({ action }) => actions[action]());
  onClick("#show-outlines", (_, box) => svg.classList.toggle("bare", !box.checked));
  onClick("#draw-region", () => (drawButton.ariaPressed = svg.classList.toggle("drawing")));
  onClick("#clear-region", () => revise({ region: null }));
  if (data.region) showRegion(data.region);
  drawOutlines();
}
