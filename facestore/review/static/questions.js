// One question at a time, the most useful first.
//
// Going back shows the very question that was answered, as it was then. Its stamps hold again once the answer is undone
// and any regroup that built on it has been put right, so a new answer waits for that.

import { button, count, crop, empty, h, percent } from "./dom.js";
import { picturesOf } from "./missing.js";
import { askPerson, nameForm } from "./naming.js";
import { decide, draw, isRegrouping, link, unlessBusy } from "./page.js";
import { strip } from "./photograph.js";
import { get, post, sentence } from "./server.js";

let steps = []; // each a question, with its answer's id in the history unless it was skipped
let recalled = null; // the question that was gone back to

const skipped = () => steps.filter((step) => !step.historyId).map((step) => step.question.key);

export async function questionsView(parameters, id, { status, arriving }) {
  await recallUndone();
  if (arriving) recalled = null;
  const next = await post("question", { skipped: skipped() });
  const question = recalled ?? next.question;
  const back = button("Back", unlessBusy(goBack), {
    keys: "ArrowLeft",
    kind: "quiet",
    disabled: !steps.length,
    title: "Take back the last answer or skip",
  });
  if (!question) return finished(status, back);
  const keys = question.kind === "who" ? "ArrowRight" : "s ArrowRight"; // a letter would go into the name
  const skip = button(
    "Skip",
    unlessBusy(() => pass(question)),
    { keys },
  );
  const { title, note, sides, answers } = KINDS[question.kind](question);
  const odds = question.probability != null && `${percent(question.probability)} likely · `;
  const element = h(
    "section.question",
    { "data-kind": question.kind },
    h("header", {}, h("h1", {}, title), h("p.muted", {}, odds, note ?? `Settles ${count(question.settles, "face")}`)),
    h("div.sides", {}, sides),
    h("div.answers", {}, h("fieldset", {}, answers), skip),
    h("footer", {}, back, h("span.muted", {}, `${count(Math.max(next.remaining, 1), "question")} left`)),
  );
  await picturesOf(element);
  prepareNext(question);
  return element;
}

/** Forget the answers that have been undone, by whatever means, and recall the first of their questions. */
async function recallUndone() {
  const answers = steps.filter((step) => step.historyId);
  if (!answers.length) return;
  const standing = new Set((await get("history", { since: answers[0].historyId })).ids);
  const undone = answers.filter((step) => !standing.has(step.historyId));
  steps = steps.filter((step) => !undone.includes(step));
  recalled = undone[0]?.question ?? recalled;
}

/** Have the server cut the faces of the question that is likely to come next, while the user thinks. */
async function prepareNext(current) {
  const { question } = await post("question", { skipped: [...skipped(), current.key] }).catch(() => ({}));
  for (const faceId of question?.cluster?.sample ?? []) crop(faceId, "eager");
}

function pass(question) {
  steps.push({ question });
  recalled = null;
  draw();
}

function askAgain() {
  steps = steps.filter((step) => step.historyId);
  draw();
}

function goBack() {
  const { historyId } = steps.at(-1);
  if (historyId) return decide("undo", { history_id: historyId });
  recalled = steps.pop().question;
  draw();
}

function finished(status, back) {
  const again =
    skipped().length > 0 && button(`Ask the ${count(skipped().length, "skipped question")} again`, askAgain);
  const alone = h("a", { href: link("faces/alone") }, "faces that match no other");
  let [title, text] = ["No questions left", h("p", {}, "You can still name the ", alone, ".")];
  if (isRegrouping(status)) [title, text] = ["Grouping the faces", h("p.waiting", {}, "Questions may follow.")];
  else if (status.error) [title, text] = ["The faces could not be grouped", h("p", {}, sentence(status.error))];
  else if (!status.regroup_id)
    [title, text] = ["No faces to group yet", h("p", {}, "Bring some in with facestore scan or facestore import.")];
  return h("div", { "data-follows": true }, empty(title, text, h("div.row", {}, back, again)));
}

function answer(question, action, details) {
  function done({ history_id: historyId }) {
    if (historyId) steps.push({ question, historyId });
    recalled = null;
  }
  return decide(action, details, { done, stale: () => (recalled = null), patient: question === recalled });
}

/** Buttons for two answers, each an action with its details. */
const yesOrNo = (question, yes, no) => [
  button("Yes", () => answer(question, ...yes), { keys: "y +", kind: "primary" }),
  button("No", () => answer(question, ...no), { keys: "n -" }),
];

/** The answer that says who it is instead. Typing a name gives it too. */
function someoneElse(question, about, action, details) {
  const choose = (person) => answer(question, action, { ...details, person });
  return button("Someone else…", () => askPerson("Who is this?", "Name", choose, { about }), { keys: "/ text" });
}

const side = (faceIds, label, path) =>
  h(
    "figure.panel",
    { "data-evidence": true },
    strip(faceIds, faceIds.length === 1 ? "single" : "sample", "eager"),
    h("figcaption", {}, h("a", { href: link(path) }, label)),
  );
const personSide = ({ sample, name, id }) => side(sample, name, `person/${id}`);
const clusterSide = (cluster) =>
  cluster.person_id
    ? personSide({ ...cluster, id: cluster.person_id })
    : side(cluster.sample, `Unnamed · ${count(cluster.size, "face")}`, `cluster/${cluster.id}`);
const isThis = (name) => ["Is this ", h("bdi", {}, name), "?"];

function who(question) {
  const { cluster } = question;
  return {
    title: "Who is this?",
    sides: clusterSide(cluster),
    answers: [
      nameForm("Name", (person) => answer(question, "name_cluster", { cluster, person }), { about: cluster.sample }),
      button("Ignore", () => answer(question, "ignore_cluster", { cluster }), {
        keys: "Delete",
        title: "A stranger, or not a face",
      }),
    ],
  };
}

function same(question) {
  const { cluster, other } = question;
  return {
    title: other.name ? isThis(other.name) : "Are these the same person?",
    sides: [clusterSide(cluster), clusterSide(other)],
    answers: [
      yesOrNo(question, ["mark_same", { cluster, other }], ["mark_different", { cluster, other }]),
      other.name && someoneElse(question, cluster.sample, "name_cluster", { cluster }),
    ],
  };
}

function face(question, sample = question.person.sample) {
  const { face_id, stamps } = question.face;
  const details = { face_ids: [face_id], stamps, person: question.person.id };
  return {
    title: isThis(question.person.name),
    sides: [side([face_id], "Similar faces", `similar/${face_id}`), personSide({ ...question.person, sample })],
    answers: [
      yesOrNo(question, ["confirm", details], ["reject", details]),
      someoneElse(question, [face_id], "confirm", details),
    ],
  };
}

/** A confirmation that disagrees with the person's other faces. Yes affirms it. */
function doubt(question) {
  const { name, sample } = question.person;
  const { face_id, likelier } = question.face;
  const reason = likelier ? ["looks more like ", h("bdi", {}, likelier)] : "is unlike their other faces";
  return {
    ...face(
      question,
      sample.filter((other) => other !== face_id),
    ),
    title: ["Is this really ", h("bdi", {}, name), "?"],
    note: ["It is confirmed so, but ", reason],
  };
}

/** Two people who may be one. The first Yes keeps the name that has more faces. */
function names(question) {
  const { cluster, other } = question;
  const [larger, smaller] = question.people.toSorted((one, another) => another.faces - one.faces);
  const stamps = { ...larger.stamps, ...smaller.stamps };
  const keep = (kept, merged, options) =>
    button(
      h("span.clipped", {}, "Yes, keep ", h("bdi", {}, kept.name)),
      () => answer(question, "merge", { person: merged.id, into: kept.id, stamps }),
      options,
    );
  return {
    title: ["Are ", h("bdi", {}, cluster.name), " and ", h("bdi", {}, other.name), " one person?"],
    note: "Yes merges them",
    sides: [clusterSide(cluster), clusterSide(other)],
    answers: [
      keep(larger, smaller, { keys: "y +", kind: "primary" }),
      keep(smaller, larger),
      button("No", () => answer(question, "mark_different", { cluster, other }), { keys: "n -" }),
    ],
  };
}

const KINDS = { who, same, face, doubt, names };
