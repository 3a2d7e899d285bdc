// Shows the result of an upload for each file. The texts are in captures/upload_status.html.

// Fills {0}, {1}, … in an element's translated data-pattern.
export const formatPattern = ({ dataset }, ...values) =>
  dataset.pattern.replace(/{(\d)}/g, (_, n) => values[n].toLocaleString());

const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class UploadResults {
  constructor(container) {
    this.container = container;
  }

  section(name) {
    return this.container.querySelector(`[data-outcome=${name}]`);
  }

  hide(...names) {
    for (const section of names.map((name) => this.section(name))) {
      section.hidden = true;
      section.querySelector("ul")?.replaceChildren();
    }
    this.container.hidden = !this.container.querySelector("[data-outcome]:not([hidden])");
  }

  show(name, ...values) {
    const section = this.section(name);
    if (values.length) section.textContent = formatPattern(section, ...values);
    if (!("quiet" in section.dataset)) section.hidden = this.container.hidden = false;
  }

  add(name, textContent, href) {
    const [summary, list] = ["summary", "ul"].map((tag) => this.section(name).querySelector(tag));
    if (list.dataset.pattern) textContent = formatPattern(list, textContent);
    list.appendChild(createElement("li")).append(href ? createElement("a", { textContent, href }) : textContent);
    if (summary) summary.textContent = formatPattern(summary, list.childElementCount);
    this.show(name);
  }
}
