// Sends the files dropped on a zone, shows how far they are, and says what became of each.

import { csrfHeader, refusal } from "./api.js";

const form = document.getElementById("upload");
let sending = Promise.resolve();

function report(level, text) {
  const line = Object.assign(document.createElement("p"), { className: `notice ${level}`, textContent: text });
  form.querySelector(".outcomes").append(line);
}

function post(body) {
  const bar = form.querySelector("progress");
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  request.open("POST", form.getAttribute("action"));
  Object.entries(csrfHeader).forEach((header) => request.setRequestHeader(...header));
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { hidden: false, max: total, value: loaded });
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(request))).finally(() => (bar.hidden = true));
}

async function send(body) {
  const { status, responseText } = await post(body);
  if (status !== 200) return report("error", refusal(status, responseText));
  for (const { capture, created, error } of JSON.parse(responseText)) {
    if (error) report("error", error);
    else if (!created) report("warning", `${capture.name} ${form.dataset.known}`);
  }
  document.body.dispatchEvent(new Event("refresh"));
}

function take(input) {
  const body = new FormData(form);
  body.set("fraction", input.dataset.fraction);
  for (const file of input.files) body.append("files", file);
  input.value = form.elements.replaces.value = "";
  form.querySelector(".outcomes").replaceChildren();
  sending = sending.then(() => send(body));
}

function offerInstruments() {
  const { pipeline, instrument } = form.elements;
  for (const option of instrument.options) option.hidden = option.disabled = option.dataset.pipeline !== pipeline.value;
  instrument.value = [...instrument.options].find((option) => !option.disabled)?.value;
}

if (form) {
  for (const input of form.querySelectorAll("[type=file]")) {
    input.onchange = () => input.files.length && take(input);
    input.ondragenter = input.ondragleave = input.ondrop = ({ type }) => {
      input.parentElement.classList.toggle("over", type === "dragenter");
    };
  }
  form.onsubmit = (event) => event.preventDefault();
  form.elements.pipeline.onchange = offerInstruments;
  offerInstruments();
}
