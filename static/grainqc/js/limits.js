// The limits editor: adds a row for a limit, or a deduction band to a row.

const table = document.querySelector("table.limits");
const rowCount = document.getElementById("id_form-TOTAL_FORMS");

document.getElementById("add-limit").addEventListener("click", () => {
  const index = table.tBodies.length;
  table.insertAdjacentHTML("beforeend", document.getElementById("new-limit").innerHTML.replaceAll("__prefix__", index));
  rowCount.value = index + 1;
  table.lastElementChild.querySelector("select").focus();
});

table.addEventListener("click", ({ target }) => {
  if (!target.matches(".add-band")) return;
  target.before(target.parentElement.querySelector("template").content.cloneNode(true));
  target.previousElementSibling.querySelector("input").focus();
});
