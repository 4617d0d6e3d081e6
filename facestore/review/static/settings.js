// How the library is grouped: the calibration in plain words, the tune table, and the latest decisions.

import { chart } from "./chart.js";
import { button, count, exactPercent, fill, h, moment, number, percent } from "./dom.js";
import { draw, isRegrouping } from "./page.js";
import { eventually, get, post, tell } from "./server.js";

const KEYS = {
  Anywhere: {
    "↵": "Follows each letter below, since a letter may be the start of a name",
    "1 2 3": "People, Questions, Settings",
    "Z Ctrl+Z": "Undo",
    "/": "Search, or give a name",
    R: "Show what changed",
    "[ ]": "Turn the page",
    Esc: "Leave a field or a dialog; select none",
  },
  "A question": {
    "Y N": "Yes, no",
    "+ -": "Yes, no, at once",
    "S →": "Skip",
    "←": "Take back the last answer or skip",
    Del: "Ignore the cluster",
  },
  Faces: {
    "← ↑ → ↓ Home End": "Move among faces; with Shift, select",
    "Space Ctrl+A": "Select a face, or the page",
    Enter: "See the photograph",
    "C X": "Confirm, reject",
    M: "Move or name",
    "I U": "Ignore; unconfirm or stop ignoring",
  },
  "A name": { "↓ ↑": "Choose among the people offered", Enter: "Save it" },
};

const keyList = ([place, keys]) => [
  h("h3", {}, place),
  h(
    "dl.keys",
    {},
    Object.entries(keys).map(([names, use]) => [
      h(
        "dt",
        {},
        names.split(" ").map((key) => h("kbd", {}, key)),
      ),
      h("dd", {}, use),
    ]),
  ),
];

export async function settingsView(parameters, id, { status }) {
  const settings = await get("settings");
  const panel = (title, ...content) => h("section.panel", {}, h("h2", {}, title), content);
  const decisions = settings.history.map((entry) => h("li", {}, entry.summary, h("small", {}, moment(entry.made))));
  return h(
    "div.settings",
    { "data-follows": true },
    h("h1.title", {}, "Settings"),
    status.error && h("p.problem", {}, `The last regroup failed: ${status.error}`),
    panel("What counts as one person", calibration(settings)),
    panel(
      "How strictly to group",
      h(
        "p",
        {},
        "A lower probability joins more faces, and in the end joins different people. A higher one leaves more faces on their own. The dashed line is the one in use.",
      ),
      isRegrouping(status)
        ? h("p.outcome.waiting", {}, "Regrouping")
        : settings.last_regroup && outcome(settings.last_regroup),
      forecasts(settings),
    ),
    h(
      "div.sides",
      {},
      panel("Latest decisions", decisions.length ? h("ol.decisions", {}, decisions) : h("p.muted", {}, "None yet.")),
      panel("Keys", Object.entries(KEYS).map(keyList)),
    ),
  );
}

/** What the last regroup did. */
function outcome(last) {
  const changes = [
    last.moved_faces && `moved ${count(last.moved_faces, "face")}`,
    last.new_clusters && `made ${count(last.new_clusters, "cluster")}`,
    last.removed_clusters && `dissolved ${count(last.removed_clusters, "cluster")}`,
    last.new_suggestions && `made ${count(last.new_suggestions, "new suggestion")}`,
    last.withdrawn_suggestions && `withdrew ${count(last.withdrawn_suggestions, "suggestion")}`,
  ].filter(Boolean);
  const what = new Intl.ListFormat("en-GB").format(changes) || "changed nothing";
  const when = `at ${exactPercent(last.min_probability)} on ${moment(last.finished)}`;
  return h("p.outcome", {}, `The last regroup, ${when}, ${what}.`);
}

function calibration({ calibration: fit }) {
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
  ];
}

/** The tune table, which a large library works out only on request. A redraw does not repeat the request. */
function forecasts(settings) {
  const ask = () => fill(element, eventually("tune", { asked: 1 }, show));
  function show({ rows, unasked }) {
    if (!unasked) return rows.length ? tune(rows, settings) : h("p.muted", {}, "No face has a vector yet.");
    const cost = "This takes as long as seven full regroups, and changes nothing.";
    return h("div.row", {}, button("Compare probabilities", ask), h("span.muted", {}, cost));
  }
  const element = h("div", {}, eventually("tune", {}, show));
  return element;
}

/** The table of other probabilities. The row in use is no forecast: it has the catalog's own figures. */
function tune(others, { last_regroup, grouping }) {
  const current = last_regroup?.min_probability;
  const inUse = current ? [{ ...grouping, probability: current }] : [];
  const rows = [...others.filter((row) => row.probability !== current), ...inUse];
  rows.sort((one, other) => one.probability - other.probability);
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
