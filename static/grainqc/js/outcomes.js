// The summary of an upload. Its words are in captures/sending.html.

export const worded = ({ dataset }, ...values) => dataset.pattern.replace(/{(\d)}/g, (_, n) => values[n].toLocaleString());

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class Outcomes {
  constructor(box) {
    this.box = box;
  }

  part(name) {
    return this.box.querySelector(`[data-outcome=${name}]`);
  }

  hide(...names) {
    for (const part of names.map((name) => this.part(name))) {
      part.hidden = true;
      part.querySelector("ul")?.replaceChildren();
    }
    this.box.hidden = !this.box.querySelector("[data-outcome]:not([hidden])");
  }

  show(name, ...values) {
    const part = this.part(name);
    if (values.length) part.textContent = worded(part, ...values);
    if (!("quiet" in part.dataset)) part.hidden = this.box.hidden = false;
  }

  add(name, textContent, href) {
    const [summary, list] = ["summary", "ul"].map((tag) => this.part(name).querySelector(tag));
    if (list.dataset.pattern) textContent = worded(list, textContent);
    list.appendChild(element("li")).append(href ? element("a", { textContent, href }) : textContent);
    if (summary) summary.textContent = worded(summary, list.childElementCount);
    this.show(name);
  }
}
