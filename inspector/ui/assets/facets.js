// The bar charts that filter the vocabulary. Each bar is a button: Tab reaches a chart, and the arrows move in it.

function barOf({ name, count, chosen }, most, unit) {
  const bar = element("button", "bar");
  const figure = count.toLocaleString("en");
  bar.name = name;
  bar.tabIndex = -1;
  bar.title = bar.ariaLabel = `${name}${unit}: ${figure}`;
  bar.ariaPressed = chosen;
  bar.style.setProperty("--share", count / most);
  const lane = element("span", "lane");
  lane.append(element("span", "fill"), element("span", "count", figure));
  bar.append(element("span", "name", name), lane);
  return bar;
}

function focusBar(bar) {
  for (const other of bar.parentElement.children) other.tabIndex = other === bar ? 0 : -1;
  bar.focus({ preventScroll: true });
}

function chartOf({ facet, title, unit, upright, bars }, onPick) {
  const most = Math.max(...bars.map((bar) => bar.count));
  const buttons = bars.map((bar) => barOf(bar, most, unit));
  const chart = element("div", upright ? "chart upright" : "chart");
  chart.role = "toolbar";
  chart.ariaLabel = title;
  chart.dataset.facet = facet;
  chart.classList.toggle("crowded", bars.length > 12);
  chart.append(...buttons);
  (buttons.find((button) => button.ariaPressed === "true") ?? buttons[0]).tabIndex = 0;
  chart.onclick = ({ target }) => target.closest("button") && onPick([facet, target.closest("button").name]);
  chart.onkeydown = (event) => {
    const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    const next = move && buttons[buttons.indexOf(event.target) + move];
    if (move) event.preventDefault();
    if (next) focusBar(next);
  };
  const caption = element("figcaption", "", title);
  if (upright) caption.append(element("small", "", `tallest: ${most.toLocaleString("en")}`));
  const figure = element("figure", "");
  figure.append(caption, chart);
  return figure;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".root");
  const focused = root.querySelector(":focus");
  const place = focused && `[data-facet="${focused.parentElement.dataset.facet}"] [name="${CSS.escape(focused.name)}"]`;
  root.replaceChildren(...data.map((chart) => chartOf(chart, (picked) => setTriggerValue("picked", picked))));
  const again = place && root.querySelector(place);
  if (again) focusBar(again);
}
