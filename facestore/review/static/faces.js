// The views that are a grid of faces: a person, a cluster, the faces of one status, and the faces like one.

import { button, count, empty, h, percent } from "./dom.js";
import { faceGrid } from "./grid.js";
import { askPerson, askValue, nameForm } from "./naming.js";
import { decide, link } from "./page.js";
import { pager, tabs } from "./parts.js";
import { strip, who } from "./photograph.js";
import { get } from "./server.js";

const ORDERS = [
  ["best", "Surest first"],
  ["uncertain", "Least certain first"],
];
const TITLES = {
  confirmed: "Confirmed faces",
  suggested: "Suggested faces",
  grouped: "Faces in unnamed clusters",
  alone: "Faces that match no other",
  ignored: "Ignored faces",
};
const NOTHING = {
  suggested: "No suggestion is waiting",
  confirmed: "No face is confirmed",
  possible: "No other face comes close",
};

const toPerson = (result) => link(`person/${result.person_id}`);
const head = (faceIds, text, controls) => h("header.subject", {}, strip(faceIds), h("div", {}, text), controls);
const runnerUp = (face) =>
  face.runner_up_probability >= 0.01 && `or ${face.runner_up} ${percent(face.runner_up_probability)}`;
const byConfidence = (face) => (face.status === "confirmed" ? {} : { score: face.confidence, caption: runnerUp(face) });
const byLikeness = (face) => ({ score: face.probability, caption: who(face) });

/** Buttons for the faces that `selection` lists when they are pressed. */
const act = (selection, label, action, details, options) =>
  button(label, () => decide(action, { face_ids: selection(), ...details }), options);
const actAs = (selection, label, action, details, options, except) =>
  button(
    label,
    () =>
      askPerson(
        `Who ${selection().length === 1 ? "is this face" : `are these ${selection().length} faces`}?`,
        "Confirm",
        (person) => decide(action, { face_ids: selection(), person, ...details }),
        { except },
      ),
    options,
  );
const ignore = (selection) => act(selection, "Ignore", "ignore", {}, { keys: "i" });
const nameOrIgnore = (selection) => [
  actAs(selection, "Name…", "confirm", {}, { keys: "m", kind: "primary" }),
  ignore(selection),
];

const gridOr = (nothing, page, describe, actions) =>
  page.items.length ? faceGrid(page.items, describe, actions) : empty(nothing);

export async function personView(parameters, id) {
  const person = await get(`person/${id}`);
  const { show = person.suggested ? "suggested" : "confirmed", order = "best", offset } = parameters;
  const page = await get("faces", { person: id, status: show, order, offset });
  const path = `person/${id}`;
  const about = { person: person.id };
  const actions = (selection) => [
    show === "confirmed"
      ? act(selection, "Unconfirm", "unconfirm", {}, { keys: "u" })
      : act(selection, "Confirm", "confirm", about, { keys: "c", kind: "primary" }),
    act(selection, "Reject", "reject", about, { keys: "x", title: `Not ${person.name}` }),
    actAs(selection, "Move to…", "confirm", {}, { keys: "m" }, person.id),
    ignore(selection),
  ];
  const facts = [count(person.faces, "face"), person.born && `born ${person.born}`, person.hidden && "hidden"];
  const lists = [
    ["suggested", "Suggested"],
    ["confirmed", "Confirmed"],
    ["possible", "Possible"],
  ];
  return [
    head(
      person.sample.slice(0, 3),
      [h("h1", {}, person.name), h("p.muted", {}, facts.filter(Boolean).join(" · "))],
      personControls(person),
    ),
    h(
      "div.choices",
      {},
      tabs(
        path,
        parameters,
        "show",
        show,
        lists.map(([status, label]) => [status, label, person[status]]),
      ),
      show === "suggested" && tabs(path, parameters, "order", order, ORDERS, "switch"),
    ),
    gridOr(offset ? "No more faces" : NOTHING[show], page, show === "possible" ? byLikeness : byConfidence, actions),
    pager(path, parameters, page, person[show]),
  ];
}

function personControls({ id: person, name, born, hidden }) {
  const rename = () =>
    askValue("Rename", { value: name, required: true, maxlength: 200 }, (text) =>
      decide("rename", { person, name: text }),
    );
  const merge = () =>
    askPerson(`Merge ${name} into…`, "Merge", (into) => decide("merge", { person, into }, toPerson), {
      except: person,
      existingOnly: true,
    });
  const date = () =>
    askValue("Birth date", { type: "date", value: born }, (day) =>
      decide("set_birth_date", { person, born: day || null }),
    );
  return h(
    "div.row",
    {},
    button("Rename…", rename),
    button("Merge…", merge),
    h("a.button", { href: link("split", { person }) }, "Split…"),
    button("Birth date…", date),
    button(hidden ? "Unhide" : "Hide", () => decide("hide", { person, hidden: !hidden })),
  );
}

export async function clusterView(parameters, id) {
  const cluster = await get(`cluster/${id}`); // before its faces, so that what is checked is never newer than they are
  if (cluster.person_id) {
    history.replaceState(null, "", link(`person/${cluster.person_id}`));
    return personView({}, cluster.person_id);
  }
  const { order = "best", offset } = parameters;
  const page = await get("faces", { cluster: id, order, offset });
  const shown = {
    cluster: { ...cluster, sample: [...cluster.sample.slice(0, 3), ...page.items.map((face) => face.face_id)] },
  };
  const actions = (selection) => [
    actAs(
      selection,
      "Confirm as…",
      "confirm",
      {},
      { keys: "c", kind: "primary", title: "The rest of the cluster is then suggested" },
    ),
    act(selection, "Reject", "detach", shown, { keys: "x", title: "Not this person" }),
    actAs(selection, "Move to…", "move", shown, { keys: "m", title: "The rest of the cluster stays unnamed" }),
    ignore(selection),
  ];
  const controls = h(
    "div.row",
    {},
    nameForm("Name", (person) => decide("name_cluster", { ...shown, person }, toPerson), { autofocus: false }),
    h("a.button", { href: link("split", { cluster: id }) }, "Split…"),
    button("Ignore all", () => decide("ignore_cluster", shown, () => link("people"))),
  );
  return [
    head(
      cluster.sample.slice(0, 3),
      [h("h1", {}, "Who is this?"), h("p.muted", {}, `Cluster ${id} · ${count(cluster.size, "face")}`)],
      controls,
    ),
    h("div.choices", {}, h("h2", {}, "Faces"), tabs(`cluster/${id}`, parameters, "order", order, ORDERS, "switch")),
    gridOr("No more faces", page, byConfidence, actions),
    pager(`cluster/${id}`, parameters, page, cluster.size),
  ];
}

export async function looseView(parameters, status) {
  const page = await get("faces", { status, order: "uncertain", offset: parameters.offset });
  const actions = (selection) =>
    status === "ignored"
      ? [act(selection, "Stop ignoring", "unignore", {}, { keys: "u", kind: "primary" })]
      : nameOrIgnore(selection);
  const describe = (face) => ({
    ...(face.cluster_id && byConfidence(face)),
    caption: face.name ? who(face) : runnerUp(face),
  });
  return [
    h("h1.title", {}, TITLES[status]),
    gridOr(parameters.offset ? "No more faces" : "There are none", page, describe, actions),
    pager(`faces/${status}`, parameters, page),
  ];
}

export async function similarView(parameters, id) {
  const [face, page] = await Promise.all([get(`face/${id}`), get(`face/${id}/similar`)]);
  const note = `${who(face)} · each figure is the chance that the two faces are one person`;
  return [
    head([face.face_id], [h("h1", {}, "Similar faces"), h("p.muted", {}, note)]),
    gridOr("No face can be compared with this one", page, byLikeness, nameOrIgnore),
  ];
}
