// The views that are a grid of faces: a person, a cluster, the faces of one status, and the faces like one.

import { askWhether, button, count, crop, day, empty, h, percent } from "./dom.js";
import { faceGrid } from "./grid.js";
import { askPerson, askValue, nameForm } from "./naming.js";
import { decide, link } from "./page.js";
import { getPage, pager, tabs } from "./parts.js";
import { showPhotograph, strip, who } from "./photograph.js";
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
  new: "New since your last visit",
};
const NOTHING = {
  suggested: "No suggestion is waiting",
  confirmed: "No face is confirmed",
  possible: "No other face comes close",
  new: "Nothing is new since your last visit",
  photographs: "There is no photograph",
};

const toPerson = { done: (result) => link(`person/${result.person_id}`) };
const toPeople = { done: () => link("people") };
const head = (faceIds, text, controls) => h("header.subject", {}, strip(faceIds), h("div", {}, text), controls);
const runnerUp = (face) =>
  face.runner_up_probability >= 0.01 && `or ${face.runner_up} ${percent(face.runner_up_probability)}`;
const byConfidence = (face) => (face.status === "confirmed" ? {} : { score: face.confidence, caption: runnerUp(face) });
const byStatus = (face) => ({ ...byConfidence(face), caption: face.status });
const byLikeness = (face) => ({ score: face.probability, caption: who(face) });

/** Buttons for the faces that `selection` gives when they are pressed. */
const act = (selection, label, action, details, options) =>
  button(label, () => decide(action, { ...selection(), ...details }), options);

function actAs(selection, label, action, details, { keys, except, note, ...options }) {
  function ask() {
    const about = selection().face_ids;
    const title = `Who ${about.length === 1 ? "is this face" : `are these ${about.length} faces`}?`;
    const choose = (person) => decide(action, { ...selection(), person, ...details });
    askPerson(title, "Confirm", choose, { about, except, note });
  }
  return button(label, ask, { keys: `${keys} text`, title: note, ...options });
}

const ignore = (selection) => act(selection, "Ignore", "ignore", {}, { keys: "i" });
const unignore = (selection) => act(selection, "Stop ignoring", "unignore", {}, { keys: "u", kind: "primary" });
const nameOrIgnore = (selection) => [
  actAs(selection, "Name…", "confirm", {}, { keys: "m", kind: "primary" }),
  ignore(selection),
];

const gridOr = (nothing, page, describe, actions) =>
  page.items.length ? faceGrid(page, describe, actions) : empty(nothing);

export async function personView(parameters, id) {
  const [person, news] = await Promise.all([get(`person/${id}`), get("news")]);
  person.new = news.people[id];
  const { show = person.suggested ? "suggested" : "confirmed", order = "best" } = parameters;
  const path = `person/${id}`;
  const page = await (show === "photographs"
    ? getPage(`${path}/photographs`, {}, parameters)
    : getPage("faces", { person: id, status: show, order }, parameters));
  const about = { person: person.id };
  const actions = (selection) => [
    show === "confirmed"
      ? act(selection, "Unconfirm", "unconfirm", {}, { keys: "u" })
      : act(selection, "Confirm", "confirm", about, { keys: "c", kind: "primary" }),
    act(selection, "Reject", "reject", about, { keys: "x", title: `Not ${person.name}` }),
    actAs(selection, "Move to…", "confirm", {}, { keys: "m", except: person.id }),
    ignore(selection),
  ];
  const facts = [count(person.faces, "face"), person.born && `born ${person.born}`, person.hidden && "hidden"];
  const lists = [
    ["suggested", "Suggested"],
    ["confirmed", "Confirmed"],
    ["possible", "Possible"],
    ["photographs", "Photographs"],
    ...(person.new ? [["new", "New"]] : []),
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
    show === "photographs" && page.items.length
      ? h("div.album", {}, page.items.map(thumbnail))
      : gridOr(NOTHING[show], page, { possible: byLikeness, new: byStatus }[show] ?? byConfidence, actions),
    pager(path, parameters, page, person[show]),
  ];
}

const thumbnail = ({ face_id, image_id, taken, status }) =>
  button(
    [
      crop(face_id, "lazy", `thumbnail/${image_id}`),
      h("small", {}, [taken?.slice(0, 10), status === "suggested" && status].filter(Boolean).join(" · ")),
    ],
    () => showPhotograph(face_id),
    { kind: "bare", "aria-label": "See the photograph", "data-face": face_id },
  );

function personControls({ id: person, name, born, hidden, confirmed, stamps }) {
  const change = (action, details, options) => decide(action, { person, stamps, ...details }, options);
  const rename = () =>
    askValue("Rename", `name ${person}`, { value: name, required: true, maxlength: 200 }, (text) =>
      change("rename", { name: text }),
    );
  const merge = () =>
    askPerson(`Merge ${name} into…`, "Merge", (into) => change("merge", { into }, toPerson), {
      about: [`merge ${person}`],
      except: person,
      existingOnly: true,
    });
  function setBorn(date) {
    const save = () => change("set_birth_date", { born: date || null });
    if (!date || (date.length === 10 && date <= day(new Date()))) return save();
    const effect = `${name} would not be suggested in any photograph dated before ${date}.`;
    askWhether("That birth date is in the future", effect, "Save it anyway", save);
  }
  const remove = () =>
    askWhether(
      `Delete ${name}?`,
      `The name and ${count(confirmed, "confirmation")} go, until you undo it. The faces and photographs stay.`,
      "Delete",
      () => change("delete_person", {}, toPeople),
    );
  return h(
    "div.row",
    {},
    button("Rename…", rename),
    button("Merge…", merge),
    h("a.button", { href: link("split", { person }) }, "Split…"),
    button("Birth date…", () => askValue("Birth date", `born ${person}`, { type: "date", value: born }, setBorn)),
    button(hidden ? "Unhide" : "Hide", () => change("hide", { hidden: !hidden })),
    button("Delete…", remove),
  );
}

export async function clusterView(parameters, id) {
  const cluster = await get(`cluster/${id}`); // before its faces, so that what is checked is never newer than they are
  if (cluster.person_id) {
    history.replaceState(null, "", link(`person/${cluster.person_id}`));
    return personView({}, cluster.person_id);
  }
  const { order = "best" } = parameters;
  const page = await getPage("faces", { cluster: id, order }, parameters);
  const shown = {
    cluster: { ...cluster, sample: [...cluster.sample.slice(0, 3), ...page.items.map((face) => face.face_id)] },
  };
  const actions = (selection) =>
    cluster.ignored
      ? [unignore(selection)]
      : [
          actAs(
            selection,
            "Confirm as…",
            "confirm",
            {},
            { keys: "c", kind: "primary", note: "The rest of the cluster is then suggested too." },
          ),
          act(selection, "Reject", "detach", shown, { keys: "x", title: "Not this person" }),
          actAs(selection, "Move to…", "detach", shown, { keys: "m", note: "The rest of the cluster stays unnamed." }),
          ignore(selection),
        ];
  const controls = h(
    "fieldset.row",
    {},
    nameForm("Name", (person) => decide("name_cluster", { ...shown, person }, toPerson), {
      about: cluster.sample,
      autofocus: false,
    }),
    cluster.ignored
      ? button("Bring back", () => decide("unignore_cluster", shown))
      : [
          h("a.button", { href: link("split", { cluster: id }) }, "Split…"),
          button("Ignore all", () => decide("ignore_cluster", shown, toPeople)),
        ],
  );
  return [
    head(
      cluster.sample.slice(0, 3),
      [
        h("h1", {}, cluster.ignored ? "An ignored cluster" : "Who is this?"),
        h("p.muted", {}, `Cluster ${id} · ${count(cluster.size, "face")}`),
      ],
      controls,
    ),
    h("div.choices", {}, h("h2", {}, "Faces"), tabs(`cluster/${id}`, parameters, "order", order, ORDERS, "switch")),
    gridOr("There are none", page, byConfidence, actions),
    pager(`cluster/${id}`, parameters, page, cluster.size),
  ];
}

export async function looseView(parameters, status) {
  const page = await getPage("faces", { status, order: "uncertain" }, parameters);
  const actions = (selection) => (status === "ignored" ? [unignore(selection)] : nameOrIgnore(selection));
  const describe = (face) => ({
    ...(face.cluster_id && byConfidence(face)),
    caption: face.name ? who(face) : runnerUp(face),
  });
  return [
    h("h1.title", {}, TITLES[status]),
    status === "ignored" &&
      h(
        "p.title",
        {},
        h("a", { href: link("people", { list: "ignored" }) }, "See the ignored clusters, to bring one back whole"),
      ),
    gridOr("There are none", page, describe, actions),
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
