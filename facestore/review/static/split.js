// The preview of a split. Nothing changes until a part is given to someone else or taken out.

import { button, count, empty, exactPercent, fill, h } from "./dom.js";
import { askPerson } from "./naming.js";
import { decide, link } from "./page.js";
import { tabs } from "./parts.js";
import { strip } from "./photograph.js";
import { eventually, get } from "./server.js";

const LEVELS = [[undefined, "Automatic"], ...["0.9", "0.99", "0.999"].map((level) => [level, exactPercent(level)])];
const AT_A_TIME = 20;

export async function splitView(parameters) {
  const { person, cluster, probability } = parameters;
  const home = person ? `person/${person}` : `cluster/${cluster}`;
  const subject = await get(home);
  const name = person ? subject.name : `cluster ${cluster}`;
  function giveAway(face_ids, stamps) {
    const done = (result) => link(`person/${result.person_id}`);
    const choose = (other) => decide("apply_split", { source: subject.id, face_ids, stamps, person: other }, { done });
    askPerson("Who is this?", "Split", choose, { about: face_ids.slice(0, AT_A_TIME), except: subject.id });
  }
  const takeOut = (face_ids, stamps) =>
    decide("detach", { cluster: subject, face_ids, stamps }, { done: () => link(home) });
  const [label, leave] = person ? ["Give to someone else…", giveAway] : ["Take out of the cluster", takeOut];
  const show = ({ parts, others, stamps }) =>
    parts.length
      ? [
          h(
            "p.muted",
            {},
            `These faces fall into ${count(parts.length + others, "part")}.`,
            others > 0 && ` The largest ${parts.length} are shown.`,
          ),
          parts.map((faceIds, place) =>
            part(
              faceIds,
              place,
              button(label, () => leave(faceIds, stamps), { kind: "primary" }),
            ),
          ),
        ]
      : empty(
          "These faces hold together",
          h("p", {}, "They look like one person. A stricter level may still part them."),
        );
  return [
    h("h1.title", {}, "Split ", h("a", { href: link(home) }, name)),
    h(
      "div.choices",
      {},
      h("h2", {}, "Preview"),
      tabs("split", parameters, "probability", probability, LEVELS, "switch"),
    ),
    eventually("split", { person, cluster, probability }, show),
  ];
}

function part(faceIds, place, control) {
  const faces = h("div");
  const show = (shown) =>
    fill(
      faces,
      strip(faceIds.slice(0, shown), "wall"),
      shown < faceIds.length && button("Show more", () => show(shown + 3 * AT_A_TIME), { kind: "quiet" }),
    );
  show(AT_A_TIME);
  return h(
    "section.panel.part",
    {},
    h("header", {}, h("h3", {}, `Part ${place + 1} `, h("small", {}, count(faceIds.length, "face"))), control),
    faces,
  );
}
