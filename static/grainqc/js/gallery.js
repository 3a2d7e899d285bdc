// The gallery: kernels are labelled by key or by touch. A review shows them by the screenful.

import { callApi, pageData, showToast } from "./api.js";
import "./examples.js";
import { KernelGrid } from "./kernel-grid.js";
import { cleared, Labels, ofClass, STRUCK } from "./labels.js";

const LEAST_LOOK_MS = 400; // a second Enter that follows sooner was meant for the screenful before

const data = pageData("gallery-data");
const element = document.getElementById("gallery");
const status = document.getElementById("gallery-status");
const toolbar = document.querySelector(".toolbar");
const done = document.getElementById("done");
const reviewing = Boolean(data?.screenUrl);
const screens = []; // the screenfuls so far, for Undo
let grid, labels;
let shownAt = -Infinity;
let note = ""; // says why the last key did not do all that was asked, and outlasts "Saved"

const isUnlabelled = (object) => !object.defect_class && !object.struck;
const needsAnswer = (object) => reviewing && isUnlabelled(object) && !object.proposed;
const isBusy = () => element.ariaBusy === "true";

function caption(object) {
  const name = (id) => labels.classes.get(id).name;
  if (object.struck) return element.dataset.struck;
  if (object.defect_class) return `✓ ${name(object.defect_class)}`;
  if (object.box) return element.dataset.doubtful;
  if (object.audit) return element.dataset.audit;
  if (object.call) return `${name(object.call)}? ${object.certainty ? `${Math.round(100 * object.certainty)}%` : ""}`;
  return object.proposed ? `${name(object.proposed)}?` : "";
}

function drawTile(tile, object) {
  const isSuspect = isUnlabelled(object) && Boolean(object.proposed) && object.proposed !== data.classes[0].id;
  tile.classList.toggle("labelled", Boolean(object.defect_class));
  tile.classList.toggle("struck", object.struck);
  tile.classList.toggle("unanswered", needsAnswer(object));
  tile.classList.toggle("suspect", isSuspect);
  tile.style.setProperty("--class", labels.classes.get(object.defect_class ?? object.proposed)?.colour ?? null);
  tile.title = tile.dataset.caption = caption(object);
  tile.ariaLabel = `${object.index + 1} ${tile.title}`;
}

function say(text, isProblem = false) {
  status.textContent = text;
  status.classList.toggle("failed", isProblem);
}

function explain(name) {
  note = status.dataset[name];
  say(note, true);
}

function showSelected(count) {
  if (count > 1) say(`${status.dataset.selected} ${count.toLocaleString(document.documentElement.lang)}`);
  else if (status.textContent.startsWith(status.dataset.selected)) say("");
}

function showStatus(state, unsaved) {
  if (unsaved) goBackTo(unsaved.slice(0, 1));
  if (unsaved || !note) say(status.dataset[state], Boolean(unsaved));
  if (state === "saved") document.getElementById("toast").hidden = true;
  if (state !== "saving") document.body.dispatchEvent(new Event("saved"));
}

function showScreen(screen) {
  screens.push(screen);
  grid.show(screen.objects);
  grid.selectAt(0);
}

// Selects these objects, on the screenful that they were part of.
function goBackTo(objects) {
  const place = screens.findIndex((screen) => screen.objects.includes(objects[0]));
  if (place < 0) return;
  if (place < screens.length - 1) showScreen(screens.splice(place)[0]);
  grid.selectAt(objects[0].index);
  grid.select(objects.map((object) => object.index));
}

// Labels the selection and moves past it. An audit pick takes a label only when it is selected alone.
function labelSelection(stateFor, objects = grid.selected) {
  const allowed = objects.filter((object) => grid.selected.length === 1 || !(object.audit && isUnlabelled(object)));
  const next = objects.reduce((last, object) => Math.max(last, object.index), grid.cursor) + 1;
  labels.set(allowed.map((object) => [object, stateFor(object)]));
  grid.selectAt(grid.objects.find(needsAnswer)?.index ?? next);
  if (allowed.length < objects.length) explain("oneByOne");
}

async function confirmScreen() {
  if (performance.now() - shownAt < LEAST_LOOK_MS) return;
  const unanswered = grid.objects.find(needsAnswer);
  if (unanswered) {
    grid.selectAt(unanswered.index);
    return explain("unanswered");
  }
  // Nothing is confirmed unseen: on a small screen, the key first scrolls to the end.
  if (element.getBoundingClientRect().bottom > innerHeight + 1)
    return scrollBy(0, 0.8 * (innerHeight - toolbar.offsetHeight));
  element.ariaBusy = true;
  try {
    labels.set(grid.objects.filter(isUnlabelled).map((object) => [object, ofClass(object.proposed)]));
    if (await labels.saved()) {
      const screen = await callApi("GET", data.screenUrl);
      if (!screen.objects.length || (screens.at(-1).left && !screen.left)) return location.assign(done.href);
      showScreen(screen);
      scrollTo(0, 0);
      shownAt = performance.now();
    }
  } catch (error) {
    showToast(error.message);
  }
  element.ariaBusy = false;
}

async function keepExamples({ url }) {
  const kernels = grid.selected.map(({ extraction, row }) => ({ extraction, row }));
  if (!(await labels.saved())) return;
  try {
    await callApi("POST", url, kernels);
  } catch (error) {
    return showToast(error.message);
  }
  say(status.dataset.kept);
  document.getElementById("toast").hidden = true;
  document.body.dispatchEvent(new Event("refresh"));
}

const actions = {
  keep: keepExamples,
  confirm: confirmScreen,
  strike: () => labelSelection(() => STRUCK),
  agree() {
    const waiting = grid.selected.filter(isUnlabelled);
    const predicted = waiting.filter((object) => object.call > 0);
    const unpredicted = waiting.find((object) => !(object.call > 0));
    labelSelection((object) => ofClass(object.call), predicted);
    if (!unpredicted) return;
    grid.selectAt(unpredicted.index);
    explain("unanswered");
  },
  clear() {
    const clearable = grid.selected.filter((object) => object.defect_class !== object.tray_class);
    if (clearable.length) labelSelection(cleared, clearable);
    else explain("tray");
  },
  rest: () =>
    grid.select(grid.objects.slice(0, grid.cursor + 1).flatMap((one) => (isUnlabelled(one) ? one.index : []))),
  undo: () => goBackTo(labels.undo()),
};

function onButton({ dataset }) {
  if (isBusy()) return;
  note = "";
  if (dataset.action) actions[dataset.action](dataset);
  else labelSelection(() => ofClass(Number(dataset.class)));
  element.focus({ preventScroll: true });
}

function onKey(event) {
  if (event.target.matches("input, select, textarea") || event.altKey) return;
  const key = event.key.toLowerCase();
  const control = event.ctrlKey || event.metaKey;
  if (["enter", " "].includes(key) && event.target.matches("a, button, summary")) return;
  if (grid.onKey(key, event.shiftKey, control)) return event.preventDefault();
  const button = document.querySelector(`[data-key="${CSS.escape(key === "delete" ? "backspace" : key)}"]`);
  if (!button || (control && key !== "z")) return;
  event.preventDefault();
  // A key that is held down neither confirms a screenful nor answers an audit.
  if (!(event.repeat && (reviewing || grid.objects[grid.cursor].audit))) onButton(button);
}

if (data) {
  grid = new KernelGrid(element, { drawTile, onSelect: showSelected });
  labels = new Labels(data, { onChange: (object) => grid.redraw(object), onStatus: showStatus });
  // The second click of a double click would label the next kernel too.
  for (const button of document.querySelectorAll("[data-key]"))
    button.onclick = ({ detail }) => (detail !== 2 || button.dataset.action === "undo") && onButton(button);
  done.onclick = async (event) => {
    event.preventDefault();
    if (await labels.saved()) location.assign(done.href);
  };
  new ResizeObserver(() => element.style.setProperty("--toolbar", `${toolbar.offsetHeight}px`)).observe(toolbar);
  showScreen(data);
  element.focus({ preventScroll: true });
  document.addEventListener("keydown", onKey);
  const end = new IntersectionObserver(([seen]) => seen.isIntersecting && grid.appendTiles(), { rootMargin: "600px" });
  end.observe(document.getElementById("more"));
}
