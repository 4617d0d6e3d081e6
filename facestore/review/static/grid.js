// A page of faces to select among, with the bar of what can be done to the selection.

import { button, count, crop, fill, h, percent } from "./dom.js";
import { showPhotograph } from "./photograph.js";

const DOUBTFUL = 0.8;

/** `describe` gives a face's score and caption. `actions` makes buttons from a function that gives the selection. */
export function faceGrid({ items: faces, stamps }, describe, actions) {
  const selected = new Set();
  let anchor = 0;
  const picks = faces.map((face, place) =>
    h(
      "button.pick",
      {
        type: "button",
        "aria-label": `Face ${face.face_id}`,
        "data-place": place,
        "data-face": face.face_id,
        tabindex: place ? -1 : 0,
        onclick: (event) => toggle(place, event.shiftKey),
        onfocus: () => picks.forEach((pick, index) => (pick.tabIndex = index === place ? 0 : -1)),
        onkeydown: (event) => onKey(event, place),
      },
      crop(face.face_id),
    ),
  );
  const grid = h(
    "ul.grid",
    { "data-evidence": true },
    faces.map((face, place) => tile(face, picks[place], describe(face))),
  );
  const tally = h("strong", { "aria-live": "polite" });
  const decisions = actions(() => ({ face_ids: [...selected].map((place) => faces[place].face_id), stamps }));
  const all = button("All", () => select(0, faces.length - 1, true), { keys: "Control+a", kind: "quiet" });
  const none = button("None", () => select(0, faces.length - 1, false), { keys: "Escape", kind: "quiet" });
  const bar = h("div.bar", { role: "toolbar" }, h("span", {}, tally, all, none), h("span", {}, decisions));

  function select(from, to, on) {
    for (let place = Math.min(from, to); place <= Math.max(from, to); place++) selected[on ? "add" : "delete"](place);
    picks.forEach((pick, place) => (pick.ariaPressed = selected.has(place)));
    fill(tally, selected.size ? `${selected.size} selected` : `Select among ${count(faces.length, "face")}`);
    for (const control of [none, ...decisions]) control.disabled = !selected.size;
    bar.classList.toggle("idle", !selected.size);
  }

  function toggle(place, range) {
    select(range ? anchor : place, place, !selected.has(place));
    anchor = place;
  }

  function onKey(event, place) {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      Home: -place,
      End: faces.length,
    };
    if (event.key === "Enter") showPhotograph(faces[place].face_id);
    else if (event.key in steps && !event.altKey) {
      const next = Math.max(0, Math.min(place + steps[event.key], faces.length - 1));
      if (event.shiftKey) select(place, next, true);
      picks[next].focus();
    } else return;
    event.preventDefault();
  }

  select(0, 0, false);
  // The right arrow leads into the grid from anywhere on the page.
  const enter = h("button.unseen", {
    tabindex: -1,
    "aria-hidden": "true",
    "data-keys": "ArrowRight",
    onclick: () => picks.find((pick) => !pick.tabIndex).focus(),
  });
  return h("div", {}, enter, grid, bar);
}

function tile(face, pick, { score, caption }) {
  const open = () => showPhotograph(face.face_id);
  if (score != null) pick.append(h(score < DOUBTFUL ? "span.score.low" : "span.score", {}, percent(score)));
  return h(
    "li.tile",
    {},
    pick,
    h(
      "button.open",
      { type: "button", tabindex: -1, "aria-label": "See the photograph", title: "See the photograph", onclick: open },
      "⤢",
    ),
    caption && h("small", { title: caption }, caption),
  );
}
