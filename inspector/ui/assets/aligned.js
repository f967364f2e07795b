// Two rows of chips, in columns that cover the same characters. `data.chips` holds both rows, the upper one first.
export default function ({ data, parentElement }) {
  const box = parentElement.querySelector(".root");
  const columns = data.columns.map((column, index) => {
    if (column.folded) return element("span", "folded", column.folded);
    const node = element("span", column.differs ? "column differs" : "column");
    for (const [from, to] of column.rows) {
      const row = element("span", "row");
      row.append(from < to ? chipNodes(data.chips, { ids: true, from, to }) : element("span", "nothing", "none"));
      node.append(row);
    }
    // Shades follow the columns, so that equal tokens look equal.
    if (!column.differs) node.querySelectorAll(".chip").forEach((chip) => chip.classList.toggle("odd", index % 2));
    return node;
  });
  box.replaceChildren(...columns);
  box.classList.add("aligned");
  makeChipsLive(box, data.chips, { label: data.label });
}
