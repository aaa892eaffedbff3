// A table that cannot fit the page without breaking words is shown as one block a row.
for (const table of document.querySelectorAll("article table")) {
  const headings = [...table.querySelectorAll("thead th")].map((cell) => cell.textContent);
  for (const cell of table.querySelectorAll("tbody td")) cell.dataset.heading = headings[cell.cellIndex] ?? "";
}

function fitTables() {
  const tables = [...document.querySelectorAll("article table")];
  const edge = document.querySelector("article").getBoundingClientRect().right;
  for (const table of tables) table.classList.remove("stacked");
  const wide = tables.filter((table) => table.getBoundingClientRect().right > edge + 1);
  for (const table of wide) table.classList.add("stacked");
}

fitTables();
addEventListener("resize", fitTables);
matchMedia("print").addEventListener("change", fitTables);
