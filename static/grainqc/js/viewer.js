// The capture viewer: draws outlines, and lets the user edit them, strike out an object or accept an excluded one.

import { callApi, pageData, showToast } from "./api.js";
import { cleared, Labels, STRUCK } from "./labels.js";
import { OutlineTools } from "./outline-tools.js";
import { Zoom } from "./zoom.js";

const data = pageData("viewer-data");
const svg = document.getElementById("viewer");
const panel = document.getElementById("picked");
const shapes = new Map(); // maps each object, measured or excluded, to its polygon
let zoom, labels, tools, selected, saving;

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

// Saves one change and reloads the page. A second change before then, such as a double click, is dropped.
async function updateCapture(changes) {
  if (saving) return;
  saving = true;
  try {
    await callApi("PATCH", data.captureUrl, { ...changes, revision: data.revision });
    location.reload();
  } catch (error) {
    saving = false;
    tools.cancel();
    showToast(error.message);
  }
}

const actions = {
  strike: () => labels.set([[selected, STRUCK]]),
  restore: () => labels.set([[selected, cleared(selected)]]),
  accept: () => updateCapture({ accepted: [...data.accepted, selected.point] }),
  dismiss: () => updateCapture({ dismissed: [...data.dismissed, selected.point] }),
};

function onPointerDown(down) {
  if (!down.isPrimary) return;
  const start = zoom.pointAt(down);
  const drawing = tools.draws && down.button === 0;
  let dragged = false;
  svg.setPointerCapture(down.pointerId);
  if (drawing) tools.extend(start);
  svg.onpointermove = (move) => {
    if (!move.isPrimary) return;
    const here = zoom.pointAt(move);
    dragged ||= Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) > 5;
    if (drawing) tools.extend(here);
    else zoom.pan(start.x - here.x, start.y - here.y);
  };
  svg.onpointerup = svg.onpointercancel = (up) => {
    if (!up.isPrimary) return;
    svg.onpointermove = svg.onpointerup = svg.onpointercancel = null;
    const released = up.type === "pointerup";
    if (drawing && dragged && released) return tools.finish(zoom.pointAt(up));
    if (drawing) tools.cancel();
    const [clicked] = [...shapes].find(([, shape]) => shape === down.target) ?? [];
    if (dragged || !released || !clicked) return;
    if (panel) selectObject(clicked);
    tools.tap(clicked, start);
  };
}

// Each change reloads the page, so the view and the tool are kept for the next one.
function keepViewAcrossReloads() {
  const kept = JSON.parse(sessionStorage.getItem(data.captureUrl));
  if (kept && performance.getEntriesByType("navigation")[0].type === "reload") {
    zoom.show(kept.box);
    tools.choose(kept.tool);
  }
  addEventListener("pagehide", () =>
    sessionStorage.setItem(data.captureUrl, JSON.stringify({ box: zoom.box, tool: tools.tool })),
  );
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
  labels = new Labels(data, { onChange: renderOutline });
  tools = new OutlineTools(svg, data, updateCapture, addShape);
  const editShapes = data.edits.map((edit) => tools.drawEdit(edit));
  svg.onpointerdown = onPointerDown;
  onClick("[data-zoom]", ({ zoom: factor }) => zoom.by(Number(factor)));
  onClick("[data-visit]", ({ visit }) => showNextExcluded(visit));
  onClick("#picked button", ({ action }) => actions[action]());
  onClick("#show-outlines", (_, box) => svg.classList.toggle("bare", !box.checked));
  onClick("[data-show-edit]", ({ showEdit }) => zoom.focusOn(editShapes[showEdit]));
  onClick("[data-undo-edit]", ({ undoEdit }) => tools.undo(Number(undoEdit)));
  onClick("#clear-region", () => updateCapture({ region: null }));
  if (data.region) tools.drawRegion(data.region);
  keepViewAcrossReloads();
  drawOutlines();
}
