// Sends what is dropped on a zone, in the parcels that the server plans, and says what became of each file.

import { call, csrfHeader, refusal } from "./api.js";
import { chosenFiles, droppedFiles } from "./folders.js";
import { Outcomes, worded } from "./outcomes.js";

const form = document.getElementById("upload");
const sending = form?.querySelector(".sending");
const outcomes = new Outcomes(form?.querySelector(".outcomes"));

let queue = Promise.resolve();
let waiting = 0;
let stopper = new AbortController();
let unfinished = []; // the drops of which something was refused or not sent

const bytesOf = (parcel) => parcel.reduce((sum, { file }) => sum + file.size, 0);

function showProgress(value, max) {
  Object.assign(sending.querySelector("progress"), { max, value });
  const text = sending.querySelector("span");
  text.textContent = worded(text, Math.round(value / 1e6), Math.ceil(max / 1e6));
}

function post(fields, parcel, signal, onProgress) {
  const body = new FormData();
  Object.entries(fields).forEach((field) => body.append(...field));
  for (const { file, path } of parcel) {
    body.append("files", file);
    body.append("paths", path);
  }
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  request.open("POST", form.getAttribute("action"));
  Object.entries(csrfHeader).forEach((header) => request.setRequestHeader(...header));
  request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  signal.onabort = () => request.abort();
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(request)));
}

// True if nothing was refused.
function report(answers) {
  for (const { capture, created, error, sample_code, sheet } of answers) {
    if (error) outcomes.add("refused", error);
    else if (sheet) outcomes.add("sheets", sheet.name, sheet.url);
    else outcomes.add(created ? "taken" : "known", `${capture.name} → ${sample_code}`, `/samples/${capture.sample}/`);
  }
  if (answers.length) document.body.dispatchEvent(new Event("refresh"));
  return !answers.some(({ error }) => error);
}

// True if every file has been taken.
async function send(drop, fields, signal) {
  const files = await drop.files;
  const plan = await call("POST", form.dataset.plan, { ...fields, paths: files.map(({ path }) => path) });
  let complete = report(plan.refusals.map((error) => ({ error })));
  if (plan.ignored) outcomes.show("ignored", plan.ignored);
  const parcels = plan.parcels
    .map((places) => places.map((place) => files[place]))
    .filter((parcel) => !parcel.every((file) => drop.taken.has(file)));
  const total = bytesOf(parcels.flat());
  let sent = 0;
  for (const parcel of parcels) {
    signal.throwIfAborted();
    const size = bytesOf(parcel);
    const onProgress = (share) => showProgress(sent + share * size, total);
    const { status, responseText } = await post({ ...fields, bulk: plan.bulk }, parcel, signal, onProgress);
    signal.throwIfAborted();
    if (status !== 200) throw new Error(`${parcel[0].path}: ${refusal(status, responseText)}`);
    if (report(JSON.parse(responseText))) parcel.forEach((file) => drop.taken.add(file));
    else complete = false;
    sent += size;
  }
  return complete;
}

function enqueue(drop) {
  const typed = { ...Object.fromEntries(new FormData(form)), ...drop.fields };
  const fields = Object.fromEntries(Object.entries(typed).filter(([, value]) => value));
  const { signal } = stopper;
  waiting++;
  sending.hidden = false;
  sending.querySelector("progress").removeAttribute("value");
  queue = queue.then(async () => {
    const complete = await send(drop, fields, signal).catch((error) => {
      if (!signal.aborted) outcomes.add("refused", error.message);
      outcomes.show("unsent");
    });
    if (!complete) unfinished.push(drop);
    sending.hidden = !--waiting;
    if (!waiting && unfinished.length) outcomes.show("again");
  });
}

function take(input, files) {
  if (!waiting) {
    // Someone who goes from one fraction's zone to the next may not have read the refusals yet.
    const movedOn = unfinished.some(({ fields }) => fields.fraction !== input.dataset.fraction);
    outcomes.hide("taken", "known", "sheets", "ignored");
    if (!movedOn) {
      outcomes.hide("unsent", "refused", "again");
      unfinished = [];
    }
  }
  const { replaces } = form.elements;
  enqueue({ files, fields: { fraction: input.dataset.fraction, replaces: replaces?.value }, taken: new Set() });
  input.value = "";
  if (replaces) replaces.value = "";
}

function offerInstruments() {
  const { pipeline, instrument } = form.elements;
  for (const option of instrument.querySelectorAll("[data-pipeline]")) {
    option.hidden = option.disabled = Boolean(pipeline.value) && option.dataset.pipeline !== pipeline.value;
  }
  if (instrument.selectedOptions[0].disabled) instrument.value = "";
}

if (form) {
  for (const input of form.querySelectorAll("[type=file]")) {
    const light = (on) => input.parentElement.classList.toggle("over", on);
    input.onchange = () => input.files.length && take(input, chosenFiles(input));
    input.ondragenter = () => light(true);
    input.ondragleave = () => light(false);
    input.ondragover = (event) => event.preventDefault();
    input.ondrop = (event) => {
      event.preventDefault();
      light(false);
      take(input, droppedFiles(event.dataTransfer));
    };
  }
  sending.querySelector("button").onclick = () => {
    stopper.abort();
    stopper = new AbortController();
  };
  outcomes.part("again").querySelector("button").onclick = () => {
    outcomes.hide("unsent", "refused", "again");
    unfinished.splice(0).forEach(enqueue);
  };
  addEventListener("beforeunload", (event) => waiting && event.preventDefault());
  form.onsubmit = (event) => event.preventDefault();
  form.elements.pipeline.onchange = offerInstruments;
  offerInstruments();
}
