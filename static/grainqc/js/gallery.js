// The gallery: hundreds of kernels at once, labelled from the keyboard.

import { pageData } from "./api.js";
import { Labels } from "./labels.js";

const TILES_PER_BATCH = 400;
const data = pageData("gallery-data");
const grid = document.getElementById("gallery");
const tiles = [];
let selection = new Set();
let cursor = 0;
let anchor = 0;
let labels;

const indexRange = (from, to) =>
  Array.from({ length: Math.abs(to - from) + 1 }, (_, step) => Math.min(from, to) + step);
const isUnlabelled = (object) => !object.defect_class && !object.struck;

function caption(object) {
  if (object.struck) return grid.dataset.struck;
  if (object.defect_class) return `✓ ${labels.classes.get(object.defect_class).name}`;
  if (object.call)
    return `${labels.classes.get(object.call).name}? ${object.certainty ? `${Math.round(100 * object.certainty)}%` : ""}`;
  return object.box ? grid.dataset.doubtful : "";
}

function renderTile(object) {
  const tile = tiles[object.index];
  tile.classList.toggle("labelled", Boolean(object.defect_class));
  tile.classList.toggle("struck", object.struck);
  tile.style.setProperty("--class", labels.classes.get(object.defect_class)?.colour ?? null);
  tile.title = tile.dataset.caption = caption(object);
  tile.ariaLabel = `${object.index + 1} ${tile.title}`;
}

// A doubtful object has no crop, so its close-up is cut from the picture of the whole scan.
function closeUp({ extraction, row, box }) {
  const { url, overview, side } = data.sheets[extraction];
  const [left, top, width, height] = box ?? [(row % side) / side, Math.floor(row / side) / side, 1 / side, 1 / side];
  const place = `${(100 * left) / (1 - width || 1)}% ${(100 * top) / (1 - height || 1)}%`;
  return `url(${box ? overview : url}) ${place} / ${100 / width}% ${100 / height}% no-repeat`;
}

function appendTiles() {
  for (const object of data.objects.slice(tiles.length, tiles.length + TILES_PER_BATCH)) {
    const tile = Object.assign(document.createElement("div"), { className: "kernel", role: "option" });
    object.index = tiles.push(tile) - 1;
    tile.id = `kernel-${object.index}`;
    tile.style.cssText = `background: ${closeUp(object)}`;
    tile.onclick = (event) => selectAt(object.index, event.shiftKey, event.ctrlKey || event.metaKey);
    renderTile(object);
    grid.append(tile);
  }
}

function select(indices) {
  for (const index of selection) tiles[index].ariaSelected = false;
  selection = new Set(indices);
  for (const index of selection) tiles[index].ariaSelected = true;
}

function moveCursor(index) {
  while (index >= tiles.length && tiles.length < data.objects.length) appendTiles();
  tiles[cursor].classList.remove("cursor");
  cursor = Math.max(0, Math.min(index, tiles.length - 1));
  tiles[cursor].classList.add("cursor");
  tiles[cursor].scrollIntoView({ block: "nearest" });
  grid.setAttribute("aria-activedescendant", tiles[cursor].id);
}

// True after Ctrl-click or Space: the arrow keys then move the cursor and keep the selection.
let multiSelecting = false;

function selectAt(index, extend = false, toggle = false) {
  moveCursor(index);
  if (extend) return select(indexRange(anchor, cursor));
  anchor = cursor;
  const others = [...selection].filter((other) => other !== cursor);
  if (!toggle) select([cursor]);
  else if (selection.has(cursor) && multiSelecting) select(others);
  else select([...others, cursor]);
  multiSelecting = toggle;
}

// Labels the selection and moves past it. `stateFor` returns a falsy value to skip an object.
function labelSelection(stateFor) {
  const objects = [...selection].map((index) => data.objects[index]);
  labels.set(objects.map((object) => [object, stateFor(object)]).filter(([, state]) => state));
  selectAt(Math.max(cursor, ...selection) + 1);
}

const actions = {
  agree: () => labelSelection(({ call }) => call > 0 && { defect_class: call, struck: false }),
  strike: () => labelSelection(() => ({ defect_class: null, struck: true })),
  clear: () => labelSelection(() => ({ defect_class: null, struck: false })),
  rest: () => select(indexRange(0, cursor).filter((index) => isUnlabelled(data.objects[index]))),
  undo() {
    const undone = labels.undo().map((object) => object.index);
    if (!undone.length) return;
    selectAt(undone[0]);
    select(undone);
  },
};

function onKey(event) {
  if (event.target.matches("input, select, textarea") || event.altKey) return;
  const key = event.key.toLowerCase();
  const control = event.ctrlKey || event.metaKey;
  if (["enter", " "].includes(key) && event.target.matches("a, button")) return;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = {
    arrowleft: -1,
    arrowright: 1,
    arrowup: -columns,
    arrowdown: columns,
    home: -cursor,
    end: data.objects.length,
  }[key];
  const button = document.querySelector(`[data-key="${CSS.escape(key === "delete" ? "backspace" : key)}"]`);
  if (step !== undefined && multiSelecting && !event.shiftKey) moveCursor(cursor + step);
  else if (step !== undefined) selectAt(cursor + step, event.shiftKey);
  else if (key === " ") selectAt(cursor, false, true);
  else if (key === "escape") selectAt(cursor);
  else if (key === "a" && control) select(tiles.keys());
  else if (button && (!control || key === "z")) button.click();
  else return;
  event.preventDefault();
}

function showSaving(saving) {
  const status = document.getElementById("saving");
  status.textContent = status.dataset[saving ? "saving" : "saved"];
  if (!saving) document.body.dispatchEvent(new Event("saved"));
}

if (data) {
  labels = new Labels(data, renderTile, showSaving);
  for (const button of document.querySelectorAll("[data-key]")) {
    const state = { defect_class: Number(button.dataset.class), struck: false };
    button.onclick = () => {
      const action = actions[button.dataset.action];
      if (action) action();
      else labelSelection(() => state);
      grid.focus({ preventScroll: true });
    };
  }
  appendTiles();
  selectAt(0);
  grid.focus({ preventScroll: true });
  document.addEventListener("keydown", onKey);
  const endObserver = new IntersectionObserver(([end]) => end.isIntersecting && appendTiles(), { rootMargin: "600px" });
  endObserver.observe(document.getElementById("more"));
}
