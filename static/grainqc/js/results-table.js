// The Results page: closes its menus, and reloads while results are being updated.

const RELOAD_MS = 4000;
const openMenu = () => document.querySelector(".menu[open]");

addEventListener("click", ({ target }) => target.closest(".menu") || openMenu()?.removeAttribute("open"));
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  openMenu()?.querySelector("summary").focus();
  openMenu()?.removeAttribute("open");
});

document.querySelector("[data-untick-all]")?.addEventListener("click", ({ target }) => {
  for (const box of target.form.querySelectorAll(":checked")) box.checked = false;
});

if (document.getElementById("updating"))
  setInterval(() => document.activeElement.matches("input, select") || location.reload(), RELOAD_MS);
