// One face in its whole photograph, with the others there and the faces most like it.

import { button, crop, dialog, fill, h, percent } from "./dom.js";
import { askPerson } from "./naming.js";
import { decide, link, tell } from "./page.js";
import { get } from "./server.js";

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

export async function showPhotograph(faceId) {
  const face = await get(`face/${faceId}`).catch((error) => tell(error.message, "problem"));
  if (!face) return;
  const element = document.querySelector("dialog.photograph[open]") ?? dialog("photograph", "Photograph");
  const close = button("Close", () => element.close(), { kind: "quiet", keys: "Escape" });
  fill(
    element,
    h(
      "div",
      {},
      picture(face),
      h("aside", {}, h("header", {}, heading(face), close), facts(face), actions(face), similar(face)),
    ),
  );
  close.focus({ preventScroll: true });
}

function picture(face) {
  const missing = () =>
    fill(stage, h("div.absent", {}, crop(null), h("p", {}, "The photograph is missing or cannot be read.")));
  const image = h("img", {
    src: `photograph/${face.image_id}`,
    alt: "The whole photograph",
    onerror: missing,
    onload: () => {
      frame.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
      frame.hidden = false;
    },
  });
  const boxes = face.in_photograph
    .filter((each) => each.box_left != null)
    .map((each) => box(each, each.face_id === face.face_id));
  const frame = h("div.frame", { hidden: true }, image, boxes);
  const stage = h("div.stage", {}, frame);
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
      "aria-current": String(current),
      "aria-label": who(face),
      onclick: () => showPhotograph(face.face_id),
    },
    face.name && h("span", {}, who(face)),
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

function actions({ face_id, person_id: person, status }) {
  const face_ids = [face_id];
  const name = () => askPerson("Who is this?", "Confirm", (chosen) => decide("confirm", { face_ids, person: chosen }));
  return h(
    "div.row",
    {},
    status === "suggested" &&
      button("Confirm", () => decide("confirm", { face_ids, person }), { keys: "c", kind: "primary" }),
    person && button("Reject", () => decide("reject", { face_ids, person }), { keys: "x" }),
    button(person ? "Move to…" : "Name…", name, { keys: "m" }),
    status === "ignored"
      ? button("Stop ignoring", () => decide("unignore", { face_ids }), { keys: "u" })
      : button("Ignore", () => decide("ignore", { face_ids }), { keys: "i" }),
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
