// One question at a time, the one that settles most faces first.

import { button, count, crop, empty, h, percent } from "./dom.js";
import { nameForm } from "./naming.js";
import { decide, draw, latestDecision, link, picturesOf, unlessBusy } from "./page.js";
import { strip } from "./photograph.js";
import { post } from "./server.js";

const skipped = [];
const SKIP = 0;
let steps = []; // for going back: SKIP, or an answer's id in the history

export async function questionsView() {
  steps = steps.filter((step) => step <= latestDecision()); // without those that were undone
  const { question, remaining } = await post("question", { skipped });
  const back = button("Back", unlessBusy(goBack), {
    keys: "ArrowLeft",
    kind: "quiet",
    disabled: !steps.length,
    title: "Take back the last answer or skip",
  });
  if (!question) return finished(back);
  const keys = question.kind === "who" ? "ArrowRight s" : "s ArrowRight"; // a letter would go into the name
  const skip = button(
    "Skip",
    unlessBusy(() => pass(question)),
    { keys },
  );
  const { title, sides, answers } = { who, same, face }[question.kind](question);
  const odds = question.probability != null && ` · ${percent(question.probability)} likely`;
  const element = h(
    "section.question",
    { "data-kind": question.kind },
    h("header", {}, h("h1", {}, title), h("p.muted", {}, `Settles ${count(question.settles, "face")}`, odds)),
    h("div.sides", {}, sides),
    h("div.answers", {}, answers, skip),
    h("footer", {}, back, h("span.muted", {}, `${count(remaining, "question")} left`)),
  );
  await picturesOf(element);
  prepareNext(question);
  return element;
}

/** Have the server cut the faces of the question that is likely to come next, while the user thinks. */
async function prepareNext(current) {
  const { question } = await post("question", { skipped: [...skipped, current.key] }).catch(() => ({}));
  for (const faceId of question?.cluster?.sample ?? []) crop(faceId, "eager");
}

function pass(question) {
  skipped.push(question.key);
  steps.push(SKIP);
  draw();
}

function askAgain() {
  skipped.length = steps.length = 0;
  draw();
}

function goBack() {
  const step = steps.pop();
  if (step !== SKIP) return decide("undo", { history_id: step });
  skipped.pop();
  draw();
}

function finished(back) {
  const again = button(`Ask the ${count(skipped.length, "skipped question")} again`, askAgain);
  return h(
    "div",
    { "data-awaits-regroup": true },
    empty(
      "No questions left",
      h("p", {}, "You can still name the ", h("a", { href: link("faces/alone") }, "faces that match no other"), "."),
      h("div.row", {}, back, skipped.length > 0 && again),
    ),
  );
}

const answer = (action, details) =>
  decide(action, details, (result) => void (result.history_id && steps.push(result.history_id)));
const yesOrNo = (yes, no) => [button("Yes", yes, { keys: "y", kind: "primary" }), button("No", no, { keys: "n" })];

const side = (faceIds, label, path) =>
  h(
    "figure.panel",
    {},
    strip(faceIds, faceIds.length === 1 ? "single" : "sample", "eager"),
    h("figcaption", {}, h("a", { href: link(path) }, label)),
  );
const clusterSide = (cluster) =>
  cluster.person_id
    ? side(cluster.sample, cluster.name, `person/${cluster.person_id}`)
    : side(cluster.sample, `Unnamed · ${count(cluster.size, "face")}`, `cluster/${cluster.id}`);

const who = ({ cluster }) => ({
  title: "Who is this?",
  sides: clusterSide(cluster),
  answers: [
    nameForm("Name", (person) => answer("name_cluster", { cluster, person })),
    button("Ignore", () => answer("ignore_cluster", { cluster }), {
      keys: "Delete i",
      title: "A stranger, or not a face",
    }),
  ],
});

const same = ({ cluster, other }) => ({
  title: other.name ? ["Is this ", h("bdi", {}, other.name), "?"] : "Are these the same person?",
  sides: [clusterSide(cluster), clusterSide(other)],
  answers: yesOrNo(
    () => answer("mark_same", { cluster, other }),
    () => answer("mark_different", { cluster, other }),
  ),
});

const face = ({ face_id, person_id: person, name, sample }) => ({
  title: ["Is this ", h("bdi", {}, name), "?"],
  sides: [side([face_id], "Similar faces", `similar/${face_id}`), side(sample, name, `person/${person}`)],
  answers: yesOrNo(...["confirm", "reject"].map((action) => () => answer(action, { face_ids: [face_id], person }))),
});
