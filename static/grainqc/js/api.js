// Calling the API from a page, and showing why it refused.

export const csrfHeader = { "X-CSRFToken": document.body.dataset.csrf };
const box = document.getElementById("toast");
export const words = box.dataset; // translated by the page

export async function call(method, url, body) {
  const headers = { ...csrfHeader, "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error(words.unreachable);
  });
  if (!response.ok) throw new Error(refusal(response.status, await response.text()));
  return response.json();
}

export function refusal(status, text) {
  const sentences = (part) => (typeof part === "string" ? [part] : Object.values(part).flatMap(sentences));
  try {
    return [...new Set(sentences(JSON.parse(text)))].join(" ");
  } catch {
    return status ? `${words.failed} ${status}.` : words.unreachable;
  }
}

export function toast(message) {
  Object.assign(box, { textContent: message, hidden: false, onclick: () => (box.hidden = true) });
}

export const pageData = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
