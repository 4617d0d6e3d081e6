// How the library is grouped: the calibration in plain words, the tune table, and the latest decisions.

import { chart } from "./chart.js";
import { button, exactPercent, h, moment, number, percent } from "./dom.js";
import { draw, tell } from "./page.js";
import { eventually, get, post } from "./server.js";

const KEYS = {
  "1 2 3": "People, Questions, Settings",
  Z: "Undo (Ctrl+Z in an empty field)",
  "/": "Search, or name a cluster",
  "← ↑ → ↓": "Move among faces; with Shift, select",
  Space: "Select a face",
  Enter: "See its photograph",
  "[ ]": "Turn the page",
};

export async function settingsView() {
  const [settings, { regroup }] = await Promise.all([get("settings"), get("status")]);
  const panel = (title, ...content) => h("section.panel", {}, h("h2", {}, title), content);
  const decisions = settings.history.map((entry) => h("li", {}, entry.summary, h("small", {}, moment(entry.made))));
  return h(
    "div.settings",
    { "data-awaits-regroup": true },
    h("h1.title", {}, "Settings"),
    regroup.error && h("p.problem", {}, `The last regroup failed: ${regroup.error}`),
    panel("What counts as one person", calibration(settings)),
    panel(
      "How strictly to group",
      h(
        "p",
        {},
        "A lower probability joins more faces, and in the end joins different people. A higher one leaves more faces on their own. The dashed line is the one in use.",
      ),
      eventually("tune", {}, ({ rows }) =>
        rows.length ? tune(rows, settings.min_probability) : h("p.muted", {}, "No face has a vector yet."),
      ),
    ),
    h(
      "div.sides",
      {},
      panel("Latest decisions", decisions.length ? h("ol.decisions", {}, decisions) : h("p.muted", {}, "None yet.")),
      panel(
        "Keys",
        h(
          "dl",
          {},
          Object.entries(KEYS).map(([keys, use]) => [
            h(
              "dt",
              {},
              keys.split(" ").map((key) => h("kbd", {}, key)),
            ),
            h("dd", {}, use),
          ]),
        ),
      ),
    ),
  );
}

function calibration({ calibration: fit, min_probability, last_regroup }) {
  if (!fit) return h("p", {}, "Nothing is learnt yet. The first regroup works it out from the library's own faces.");
  const likeness = (probability) => h("strong", {}, fit.cosines[probability].toFixed(2));
  return [
    h(
      "p",
      {},
      "The face model scores how alike two faces are, up to 1 for the same picture. In this library, two faces of ordinary size that score ",
      likeness(0.5),
      " are as likely to be one person as not. At ",
      likeness(0.8),
      " the chance is 80%, and at ",
      likeness(0.99),
      " it is 99%.",
      fit.size_weight > 0.05 && " Small faces have to score a little higher.",
    ),
    h(
      fit.trustworthy || fit.pinned ? "p" : "p.problem",
      {},
      fit.pinned ? "These figures are pinned, so regroups do not learn them again." : fit.note,
    ),
    last_regroup &&
      h(
        "p.muted",
        {},
        `Faces were last grouped on ${moment(last_regroup)}, joining those that are at least ${exactPercent(min_probability)} likely to be one person.`,
      ),
  ];
}

function tune(rows, current) {
  const regroup = (min_probability) =>
    post("regroup", { min_probability }).then(
      () => (tell(`Regrouping at ${exactPercent(min_probability)}`), draw()),
      (error) => tell(error.message, "problem"),
    );
  const cells = (row) => [
    exactPercent(row.probability),
    number(row.groups),
    percent(row.grouped_share),
    number(row.largest),
    row.probability === current
      ? "In use"
      : button("Use", () => regroup(row.probability), {
          kind: "quiet",
          "aria-label": `Regroup at ${exactPercent(row.probability)}`,
        }),
  ];
  return [
    h(
      "div.charts",
      {},
      chart("Clusters", rows, "groups", number, current),
      chart("Faces in a cluster", rows, "grouped_share", percent, current),
      chart("Largest cluster", rows, "largest", number, current),
    ),
    h(
      "table",
      {},
      h(
        "tr",
        {},
        ["Probability", "Clusters", "Grouped", "Largest", ""].map((title) => h("th", { scope: "col" }, title)),
      ),
      rows.map((row) =>
        h(
          "tr",
          { "aria-current": String(row.probability === current) },
          cells(row).map((cell) => h("td", {}, cell)),
        ),
      ),
    ),
  ];
}
