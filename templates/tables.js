// The export packs a chart's long tables, and the chart wants an object for each row.
for (const script of document.querySelectorAll(".chart.live > script")) {
  const spec = JSON.parse(script.textContent);
  for (const [name, table] of Object.entries(spec.datasets ?? {})) {
    if (!table.fields) continue;
    const named = (row) => Object.fromEntries(table.fields.map((field, i) => [field, row[i]]));
    spec.datasets[name] = table.rows.map(named);
  }
  script.textContent = JSON.stringify(spec);
}

// A long table sorts by any heading and filters by any text. Without this script it is still whole.
for (const table of document.querySelectorAll(".cc .scroll > table:has(thead)")) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headings = [...table.tHead.rows[0].cells];
  if (rows.length < 4 || body.querySelector(".meaning")) continue;

  const byName = new Intl.Collator(undefined, { numeric: true }).compare;
  const figure = (text) => parseFloat(text.replace("−", "-").replace(/[,<]/g, ""));

  function sort(heading, column) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const each of headings) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = (...pair) => {
      const texts = pair.map((row) => row.cells[column].textContent);
      if (!heading.classList.contains("n")) return sign * byName(...texts);
      // An undefined figure comes last, whichever the direction.
      const [a, b] = texts.map(figure);
      return isNaN(a) - isNaN(b) || sign * (a - b) || 0;
    };
    body.append(...[...rows].sort(compare));
  }

  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sort(heading, column));
    heading.append(button);
  });

  if (rows.length <= 12) continue;
  const [bar, box, count] = ["p", "input", "output"].map((tag) => document.createElement(tag));
  bar.className = "find";
  box.type = "search";
  box.placeholder = "Filter the rows";
  box.setAttribute("aria-label", box.placeholder);
  box.addEventListener("input", () => {
    const folded = (text) => text.normalize().toLowerCase();
    const wanted = folded(box.value.trim());
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => folded(cell.textContent).includes(wanted));
    }
    count.value = wanted ? `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows` : "";
  });
  bar.append(box, count);
  table.parentElement.before(bar);
}
