// One face in its whole photograph, with the others there and the faces most like it.

import { button, crop, dialog, fill, h, percent } from "./dom.js";
import { explanation } from "./missing.js";
import { askPerson } from "./naming.js";
import { decide, hold, link } from "./page.js";
import { get, tell } from "./server.js";

const SIMILAR = 8;
const STATUSES = { grouped: "Unnamed", alone: "Not grouped", ignored: "Ignored" };

export const who = (face) => (face.name ? face.name + (face.status === "suggested" ? "?" : "") : STATUSES[face.status]);

/** Faces that each open their photograph. */
export const strip = (faceIds, kind = "strip", loading = "lazy") =>
  h(
    `div.${kind}`,
    {},
    faceIds.map((id) =>
      button(crop(id, loading), () => showPhotograph(id), {
        kind: "bare",
        "aria-label": "See the photograph",
        "data-face": id,
      }),
    ),
  );

/** Show a face in the dialog, which stays open through decisions. No key acts on the face that it is replacing. */
export async function showPhotograph(faceId) {
  const release = hold();
  const face = await get(`face/${faceId}`).catch((error) => tell(error.message, "problem"));
  const open = document.querySelector("dialog.photograph[open]");
  if (face) present(face, open ?? dialog("photograph", "Photograph"));
  else open?.close();
  release();
}

function present(face, element) {
  const close = button("Close", () => element.close(), { kind: "quiet", keys: "Escape" });
  const header = h("header", {}, heading(face), close);
  const stage = element.querySelector(`.stage[data-image='${face.image_id}']`) ?? picture(face);
  const boxed = face.in_photograph.filter((each) => each.box_left != null);
  const boxes = stage.querySelector(".boxes");
  if (boxes)
    fill(
      boxes,
      boxed.map((each) => box(each, each.face_id === face.face_id)),
    );
  fill(element, h("div", {}, stage, h("aside", {}, header, facts(face), actions(face), others(face), similar(face))));
  element.redraw = () => showPhotograph(face.face_id);
  close.focus({ preventScroll: true });
}

/** The way to the other faces of the photograph. */
function others({ face_id, in_photograph: faces }) {
  const place = faces.findIndex((each) => each.face_id === face_id);
  const step = (label, by, keys) =>
    button(label, () => showPhotograph(faces.at((place + by) % faces.length).face_id), { keys, kind: "quiet" });
  const position = h("span.muted", {}, `Face ${place + 1} of ${faces.length}`);
  return (
    faces.length > 1 && h("footer", {}, step("Previous", -1, "ArrowLeft"), position, step("Next", 1, "ArrowRight"))
  );
}

function picture(face) {
  const missing = async () => fill(stage, h("div.absent", {}, crop(null), await explanation(face.face_id)));
  const image = h("img", {
    src: `photograph/${face.image_id}`,
    alt: "The whole photograph",
    onerror: missing,
    onload: () => {
      frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
      frame.hidden = false;
    },
  });
  const frame = h("div.frame", { hidden: true }, image, h("div.boxes"));
  const stage = h("div.stage", { "data-image": face.image_id }, frame);
  return stage;
}

function box(face, current) {
  const style = Object.fromEntries(
    ["left", "top", "width", "height"].map((side) => [side, `${100 * face[`box_${side}`]}%`]),
  );
  return h(
    "button.box",
    {
      type: "button",
      style,
      "data-status": face.status,
      "aria-current": String(current),
      "aria-label": who(face),
      onclick: () => showPhotograph(face.face_id),
    },
    (face.name || face.status === "ignored") && h("span", {}, who(face)),
  );
}

function heading(face) {
  const home = face.person_id ? `person/${face.person_id}` : face.cluster_id && `cluster/${face.cluster_id}`;
  return h("h2", {}, home ? h("a", { href: link(home) }, who(face)) : who(face));
}

function facts(face) {
  const grouped = ["suggested", "grouped"].includes(face.status);
  const rows = {
    Face: `${face.face_id}, ${face.status}`,
    Confidence: grouped && percent(face.confidence),
    "Or else": face.runners_up.map((other) => `${other.name} (${percent(other.probability)})`).join(", "),
    Taken: face.taken?.slice(0, 16).replace("T", " "),
    File: face.path,
  };
  return h(
    "dl",
    {},
    Object.entries(rows)
      .filter(([, value]) => value)
      .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

function actions({ face_id, person_id: person, status, stamps }) {
  const face_ids = [face_id];
  const act = (action, details) => decide(action, { face_ids, stamps, ...details });
  const note = status === "grouped" && "The rest of this face's cluster is then suggested too.";
  const name = () =>
    askPerson("Who is this?", "Confirm", (chosen) => act("confirm", { person: chosen }), { about: face_ids, note });
  return h(
    "div.row",
    {},
    status === "suggested" && button("Confirm", () => act("confirm", { person }), { keys: "c", kind: "primary" }),
    person && button("Reject", () => act("reject", { person }), { keys: "x" }),
    button(person ? "Move to…" : "Name…", name, { keys: "m text" }),
    person && button("Use as cover", () => decide("set_cover", { person, face_id, stamps })),
    status === "ignored"
      ? button("Stop ignoring", () => act("unignore"), { keys: "u" })
      : button("Ignore", () => act("ignore"), { keys: "i" }),
  );
}

function similar({ face_id }) {
  const section = h("section");
  get(`face/${face_id}/similar`).then(
    ({ items }) => {
      const faces = items
        .slice(0, SIMILAR)
        .map((face) =>
          button(
            [crop(face.face_id), face.probability != null && h("span.score", {}, percent(face.probability))],
            () => showPhotograph(face.face_id),
            { kind: "bare", title: who(face), "aria-label": who(face) },
          ),
        );
      const more = h("a", { href: link(`similar/${face_id}`) }, "See more");
      if (faces.length) fill(section, h("header", {}, h("h3", {}, "Similar faces"), more), h("div.sample", {}, faces));
    },
    (error) => tell(error.message, "problem"),
  );
  return section;
}
