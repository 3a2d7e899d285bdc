// Helpers for calling the API from a page and showing its error messages.

export const csrfHeader = { "X-CSRFToken": document.body.dataset.csrf };
const toastElement = document.getElementById("toast");
export const messages = toastElement.dataset; // translated in base.html

// If the server refuses, the error's `cause` is its answer.
export async function callApi(method, url, body) {
  const headers = { ...csrfHeader, "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error(messages.unreachable);
  });
  if (!response.ok) {
    const message = errorMessage(response.status, await response.clone().text());
    throw new Error(message, { cause: await response.json().catch(() => null) });
  }
  return response.status === 204 ? null : response.json();
}

// Joins the messages in an error response into one string. An ended login also leads to the login page.
export function errorMessage(status, text) {
  if (status === 401) location.reload();
  const stringsIn = (part) => (typeof part === "string" ? [part] : Object.values(part ?? {}).flatMap(stringsIn));
  try {
    return [...new Set(stringsIn(JSON.parse(text)))].join(" ");
  } catch {
    return status ? `${messages.failed} ${status}.` : messages.unreachable;
  }
}

export function showToast(message) {
  Object.assign(toastElement, { textContent: message, hidden: false, onclick: () => (toastElement.hidden = true) });
}

// Reads what a template embedded with `json_script`, or null if it is absent.
export const pageData = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
