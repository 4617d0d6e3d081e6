// The page's life: drawing the view that the address names, making decisions, undo, and watching regroups.
//
// Faces never move by themselves. A regroup that lands is offered with a button, and no decision is taken while a view
// is being replaced, so a key pressed twice cannot answer a question that was never on screen.

import { empty, fill, h } from "./dom.js";
import { get, pause, post, query, sentence } from "./server.js";

const main = document.querySelector("main");
const [undoButton, refreshButton, regroupNote, message] = ["undo", "refresh", "regroup", "message"].map((id) =>
  document.getElementById(id),
);

let views = {};
let drawings = 0;
let drawnAfter = {}; // the regroups that had landed when the view was drawn
let latest = null;
let messageTimer, watchTimer;

export const link = (path, parameters = {}) => `#/${path}${query(parameters)}`;

export function tell(text, kind = "") {
  Object.assign(message, { textContent: sentence(text), className: kind });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (message.textContent = ""), (kind ? 8000 : 3000) + 30 * text.length);
}

const isBusy = () => main.hasAttribute("aria-busy");
const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
export const latestDecision = () => latest?.id ?? 0;

/** Draw the view afresh, keeping the scroll position and the keyboard's place unless it is another view. */
export async function draw(arriving = false) {
  const drawing = ++drawings;
  const [path, search] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const view = Object.hasOwn(views, name) ? name : "people";
  main.setAttribute("aria-busy", "true");
  const status = await watch();
  const content = await views[view](Object.fromEntries(new URLSearchParams(search)), id).catch(failure);
  if (drawing !== drawings) return;
  const place = arriving ? null : main.querySelector(".tile [tabindex='0']")?.dataset.place;
  closeDialogs();
  fill(main, content);
  drawnAfter = status?.regroup ?? drawnAfter;
  refreshButton.hidden = true;
  if (arriving) scrollTo(0, 0);
  const target = main.querySelector(`[autofocus], [data-place='${place}']`) ?? main;
  target.focus({ preventScroll: true });
  markView(["questions", "settings"].includes(view) ? view : "people");
  main.removeAttribute("aria-busy");
}

const failure = (error) =>
  h(
    "div.gone",
    {},
    empty(
      "This cannot be shown",
      h("p", {}, sentence(error.message)),
      h("a", { href: link("people") }, "See everyone"),
    ),
  );

function markView(name) {
  for (const tab of document.querySelectorAll("#top nav a")) tab.ariaCurrent = tab.hash === link(name) ? "page" : null;
}

/** Make a decision and show its effect. `next` may give, from the result, the address to show instead. */
export async function decide(action, details, next) {
  if (isBusy()) return;
  main.setAttribute("aria-busy", "true");
  closeDialogs();
  let address;
  try {
    const result = await post(`do/${action}`, details);
    tell(result.message);
    address = next?.(result);
  } catch (error) {
    tell(error.message, "problem");
    if (!error.stale) return main.removeAttribute("aria-busy"); // the selection and what was typed stay
  }
  if (address) history.pushState({ decided: true }, "", address);
  await draw(Boolean(address));
}

/** Run something that replaces the view, unless that is already happening. */
export const unlessBusy = (step) => () => isBusy() || step();

async function undo() {
  if (!latest || isBusy()) return;
  await decide("undo", { history_id: latest.id });
  if (!main.querySelector(".gone")) return; // else the view was of a person whom that decision had created
  if (history.state?.decided) history.back();
  else location.replace(link("people"));
}

async function watch() {
  const status = await get("status").catch(() => null);
  clearTimeout(watchTimer);
  watchTimer = setTimeout(notice, status?.regroup.phase ? 500 : 3000);
  const { phase, error } = status?.regroup ?? { error: "facestore review is not running" };
  regroupNote.className = phase ? "waiting" : "problem";
  regroupNote.textContent = phase ? "Regrouping" : error ? (status ? "Regroup failed" : "Not connected") : "";
  regroupNote.title = phase ?? error ?? "";
  if (status && isBusy()) showLatest(status.latest);
  return status;
}

/** Undo is tied to the decision that was the latest when the view was drawn. */
function showLatest(decision) {
  latest = decision;
  undoButton.disabled = !latest;
  undoButton.title = latest ? `Undo: ${latest.summary}` : "Nothing to undo";
}

async function notice() {
  const status = await watch();
  if (!status || status.regroup.landed === drawnAfter.landed || isBusy()) return;
  if (main.querySelector("[data-awaits-regroup]")) draw();
  else refreshButton.hidden = status.regroup.changes === drawnAfter.changes;
}

export function start(viewsByName) {
  views = viewsByName;
  undoButton.addEventListener("click", undo);
  refreshButton.addEventListener("click", unlessBusy(draw));
  addEventListener("hashchange", () => draw(true));
  draw(true);
}

/** Wait for the faces in an element to arrive, but not for long. */
export const picturesOf = (element) =>
  Promise.race([pause(2000), Promise.allSettled([...element.querySelectorAll("img")].map((image) => image.decode()))]);
