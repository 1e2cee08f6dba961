const collator = new Intl.Collator("en", { numeric: true });

// Numbers come before text, such as NA or chromosome X, in either direction.
function compare(a, b, direction) {
  if (isNaN(a.number) !== isNaN(b.number)) return isNaN(a.number) ? 1 : -1;
  return direction * (isNaN(a.number) ? collator.compare(a.text, b.text) : a.number - b.number);
}

for (const heading of document.querySelectorAll(".sortable th")) {
  heading.addEventListener("click", () => {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const keyed = Array.from(body.rows, (row) => {
      const text = row.cells[heading.cellIndex].textContent.trim();
      return { row, text, number: Number(text.split(" ")[0].replace(/[,%]/g, "") || NaN) };
    });
    body.append(...keyed.sort((a, b) => compare(a, b, direction)).map(({ row }) => row));
  });
}
