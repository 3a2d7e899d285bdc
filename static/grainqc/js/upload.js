// Uploads dropped or chosen files in the batches that the server plans, and reports the result for each file.

import { callApi, csrfHeader, errorMessage } from "./api.js";
import { chosenFiles, droppedFiles } from "./folders.js";
import { UploadResults, formatPattern } from "./upload-results.js";

const form = document.getElementById("upload");
const progressPanel = form?.querySelector(".sending");
const results = new UploadResults(form?.querySelector(".outcomes"));

let queue = Promise.resolve();
let pendingDrops = 0;
let abortController = new AbortController();
let failedDrops = []; // drops with files that were rejected or not sent

const totalBytes = (batch) => batch.reduce((sum, { file }) => sum + file.size, 0);

function showProgress(value, max) {
  Object.assign(progressPanel.querySelector("progress"), { max, value });
  const text = progressPanel.querySelector("span");
  text.textContent = formatPattern(text, Math.round(value / 1e6), Math.ceil(max / 1e6));
}

function postBatch(fields, batch, signal, onProgress) {
  const body = new FormData();
  Object.entries(fields).forEach((field) => body.append(...field));
  for (const { file, path } of batch) {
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

const describeTwin = (sent, stored, sample) =>
  sent.split("/").pop() === stored
    ? `${stored} → ${sample}`
    : formatPattern(results.section("known").querySelector("template"), sent, stored, sample);

// Shows the server's result for each file. Returns true if none was rejected.
function showResults(answers) {
  for (const { capture, created, error, name, sample_code, sheet } of answers) {
    if (error) results.add("refused", error);
    else if (sheet) results.add("sheets", sheet.name, sheet.url);
    else if (created) results.add("taken", `${capture.name} → ${sample_code}`, `/samples/${capture.sample}/`);
    else results.add("known", describeTwin(name, capture.name, sample_code), `/samples/${capture.sample}/`);
  }
  if (answers.length) document.body.dispatchEvent(new Event("refresh"));
  return !answers.some(({ error }) => error);
}

// Uploads the files of one drop that are not stored yet. Returns true if all were accepted.
async function uploadDrop(drop, fields, signal) {
  const files = await drop.files;
  const plan = await callApi("POST", form.dataset.plan, { ...fields, paths: files.map(({ path }) => path) });
  let complete = showResults(plan.refusals.map((error) => ({ error })));
  if (plan.ignored) results.show("ignored", plan.ignored);
  const batches = plan.parcels
    .map((indices) => indices.map((index) => files[index]))
    .filter((batch) => !batch.every((file) => drop.uploaded.has(file)));
  const total = totalBytes(batches.flat());
  let sent = 0;
  for (const batch of batches) {
    signal.throwIfAborted();
    const size = totalBytes(batch);
    const onProgress = (share) => showProgress(sent + share * size, total);
    const { status, responseText } = await postBatch({ ...fields, bulk: plan.bulk }, batch, signal, onProgress);
    signal.throwIfAborted();
    if (status !== 200) throw new Error(`${batch[0].path}: ${errorMessage(status, responseText)}`);
    const answers = JSON.parse(responseText);
    // The requests of one drop are undone together.
    if (answers[0]?.batch) fields.batch = drop.fields.batch = answers[0].batch;
    if (showResults(answers)) batch.forEach((file) => drop.uploaded.add(file));
    else complete = false;
    sent += size;
  }
  return complete;
}

function enqueue(drop) {
  const values = { ...Object.fromEntries(new FormData(form)), ...drop.fields };
  const fields = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
  const { signal } = abortController;
  pendingDrops++;
  progressPanel.hidden = false;
  progressPanel.querySelector("progress").removeAttribute("value");
  queue = queue.then(async () => {
    const complete = await uploadDrop(drop, fields, signal).catch((error) => {
      if (!signal.aborted) results.add("refused", error.message);
      results.show("unsent");
    });
    if (!complete) failedDrops.push(drop);
    progressPanel.hidden = !--pendingDrops;
    if (!pendingDrops && failedDrops.length) results.show("again");
  });
}

function startUpload(input, files) {
  if (!pendingDrops) {
    // Keep the errors on screen when the user moves on to another fraction: they may not have been read.
    const movedOn = failedDrops.some(({ fields }) => fields.fraction !== input.dataset.fraction);
    results.hide("taken", "known", "sheets", "ignored");
    if (!movedOn) {
      results.hide("unsent", "refused", "again");
      failedDrops = [];
    }
  }
  // These describe one scan, so they must not reach the next drop.
  const singleUse = [form.elements.replaces, form.elements.tray_class].filter(Boolean);
  const fields = Object.fromEntries(singleUse.map(({ name, value }) => [name, value]));
  enqueue({ files, fields: { ...fields, fraction: input.dataset.fraction }, uploaded: new Set() });
  for (const field of [input, ...singleUse]) field.value = "";
}

function filterInstruments() {
  const { pipeline, instrument } = form.elements;
  for (const option of instrument.querySelectorAll("[data-pipeline]")) {
    option.hidden = option.disabled = Boolean(pipeline.value) && option.dataset.pipeline !== pipeline.value;
  }
  if (instrument.selectedOptions?.[0].disabled) instrument.value = "";
}

if (form) {
  for (const input of form.querySelectorAll("[type=file]")) {
    const highlight = (on) => input.parentElement.classList.toggle("over", on);
    input.onchange = () => input.files.length && startUpload(input, chosenFiles(input));
    input.ondragenter = () => highlight(true);
    input.ondragleave = () => highlight(false);
    input.ondragover = (event) => event.preventDefault();
    input.ondrop = (event) => {
      event.preventDefault();
      highlight(false);
      startUpload(input, droppedFiles(event.dataTransfer));
    };
  }
  progressPanel.querySelector("button").onclick = () => {
    abortController.abort();
    abortController = new AbortController();
  };
  results.section("again").querySelector("button").onclick = () => {
    results.hide("unsent", "refused", "again");
    failedDrops.splice(0).forEach(enqueue);
  };
  addEventListener("beforeunload", (event) => pendingDrops && event.preventDefault());
  form.onsubmit = (event) => event.preventDefault();
  form.elements.pipeline.onchange = filterInstruments;
  filterInstruments();
}
