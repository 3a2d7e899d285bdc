// Swagger UI skips heading levels, leaves its title outside any landmark, and its examples out of the tab order.

const root = document.getElementById("swagger-ui");

function mendAccessibility() {
  for (const heading of root.querySelectorAll("h3.opblock-tag")) heading.setAttribute("aria-level", "2");
  for (const heading of root.querySelectorAll(".opblock h4")) heading.setAttribute("aria-level", "3");
  for (const example of root.querySelectorAll("pre.microlight")) example.tabIndex = 0;
  root.querySelector(".information-container")?.setAttribute("role", "banner");
}

new MutationObserver(mendAccessibility).observe(root, { childList: true, subtree: true });
mendAccessibility();
