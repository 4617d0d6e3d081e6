// A small line plot of one column of the tune table. Probabilities are spaced by their log odds.

import { exactPercent, h, svg } from "./dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [340, 190, 50, 324, 12, 164];
const logit = (probability) => Math.log(probability / (1 - probability));

/** The least round number, 2, 4, 6, 8 or 10 times a power of ten, that is not below the value. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return 2 * unit * Math.ceil((value || 1) / unit / 2);
}

export function chart(title, rows, column, format, current) {
  const [first, last] = [rows[0], rows.at(-1)].map((row) => logit(row.probability));
  const top = column === "grouped_share" ? 1 : ceiling(Math.max(...rows.map((row) => row[column])));
  const x = (probability) => LEFT + ((RIGHT - LEFT) * (logit(probability) - first)) / (last - first);
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / top;
  const marks = [0, top / 2, top].map((value) => [
    svg("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const points = rows.map((row, place) => [
    svg(
      "circle",
      { cx: x(row.probability), cy: y(row[column]), r: 4 },
      svg("title", {}, `${format(row[column])} at ${exactPercent(row.probability)}`),
    ),
    (place === 0 || place > 2) &&
      svg("text", { x: x(row.probability), y: BOTTOM + 19, "text-anchor": "middle" }, exactPercent(row.probability)),
  ]);
  return h(
    "figure.chart",
    {},
    h("figcaption", {}, title),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${title} at each probability, as in the table` },
      marks,
      current && svg("line", { class: "current", x1: x(current), x2: x(current), y1: TOP, y2: BOTTOM }),
      svg("polyline", { points: rows.map((row) => `${x(row.probability)},${y(row[column])}`).join(" ") }),
      points,
    ),
  );
}
