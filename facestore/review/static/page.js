// The page's life: drawing the view that the address names, making decisions, undo, and watching the catalog.
//
// Faces never move by themselves. A change from elsewhere is offered with a button, and no decision is taken while a
// view is being replaced, so a key pressed twice cannot answer a question that was never on screen.

import { askWhether, empty, fill, h } from "./dom.js";
import { checkPictures } from "./missing.js";
import { get, pause, post, query, sentence, tell } from "./server.js";

const main = document.querySelector("main");
const [undoButton, refreshButton, regroupNote] = ["undo", "refresh", "regroup"].map((id) =>
  document.getElementById(id),
);
const ownDecisions = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]"); // their ids in the history
const idleListeners = [];

let views = {};
let drawings = 0;
let holds = 0;
let drawnAt = {}; // the catalog's status when the view was drawn
let watchTimer;

export const link = (path, parameters = {}) => `#/${path}${query(parameters)}`;
export const isBusy = () => holds > 0;
export const onIdle = (listener) => idleListeners.push(listener);
export const isRegrouping = (status) => Boolean(status?.phase || (status?.due && !status.error));

/** Make the page busy until the function that this gives is called, with whether a decision was refused. */
export function hold() {
  holds++;
  main.setAttribute("aria-busy", "true");
  return (refused = false) => {
    if (--holds) return;
    main.removeAttribute("aria-busy");
    for (const listener of idleListeners) listener(refused);
  };
}

/** Draw the view afresh, keeping the scroll position and the keyboard's place unless it is another view. */
export async function draw(arriving = false) {
  const drawing = ++drawings;
  const release = hold();
  const [path, search] = location.hash.slice(2).split("?");
  const [name, id] = path.split("/");
  const view = Object.hasOwn(views, name) ? name : "people";
  const status = (await watch()) ?? {};
  const parameters = Object.fromEntries(new URLSearchParams(search));
  const content = await views[view](parameters, id, { status, arriving }).catch(failure);
  if (drawing === drawings) {
    drawnAt = status;
    await show(content, arriving);
    markView(["questions", "settings"].includes(view) ? view : "people");
  }
  release();
}

/** Put a view on screen. A dialog that can `redraw` itself stays open over it. */
async function show(content, arriving) {
  const place = arriving ? null : main.querySelector(".tile [tabindex='0']")?.dataset.place;
  const dialogs = [...document.querySelectorAll("dialog[open]")].reverse();
  for (const dialog of dialogs) if (arriving || !dialog.redraw) dialog.close();
  fill(main, content);
  checkPictures();
  refreshButton.hidden = true;
  undoButton.disabled = !drawnAt.latest;
  undoButton.title = drawnAt.latest ? `Undo: ${drawnAt.latest.summary}` : "Nothing to undo";
  if (arriving) scrollTo(0, 0);
  const target = main.querySelector(`[autofocus]:enabled, [data-place='${place}']`) ?? main;
  target.focus({ preventScroll: true });
  await dialogs.find((dialog) => dialog.open)?.redraw();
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

/**
 * Make a decision, show its effect, and give whether it was made.
 *
 * `done` is given the result, and may return the address to show instead. `stale` is called if the view was out of
 * date. With `patient`, that is believed only once the regroup that is due has landed.
 */
export async function decide(action, details, { done, stale, patient } = {}) {
  if (isBusy()) return false;
  const release = hold();
  const save = () => post(`do/${action}`, details);
  let result;
  try {
    result = await save().catch((error) => (patient && error.stale ? regrouped().then(save) : Promise.reject(error)));
    tell(result.message);
    ownDecisions.push(result.history_id);
    sessionStorage.setItem(location.pathname, JSON.stringify(ownDecisions));
    const address = done?.(result);
    if (address) history.pushState({ decided: true }, "", address);
    await draw(Boolean(address));
  } catch (error) {
    tell(error.message, "problem");
    if (error.stale) stale?.();
    if (error.stale) await draw(); // otherwise the selection, the dialog and what was typed stay
  }
  release(!result);
  return Boolean(result);
}

async function regrouped() {
  while (isRegrouping(await watch())) {
    tell("Saving once these faces have been grouped again");
    await pause(200);
  }
}

/** Run something that replaces the view, unless that is already happening. */
export const unlessBusy = (step) => () => isBusy() || step();

/** Undo the decision that was the latest when the view was drawn. One from elsewhere is put to the user first. */
function undo() {
  const { id, summary } = drawnAt.latest;
  if (ownDecisions.includes(id)) return takeBack(id);
  askWhether("Undo a decision that was not made in this tab?", summary, "Undo it", () => takeBack(id));
}

async function takeBack(history_id) {
  await decide("undo", { history_id });
  if (!main.querySelector(".gone")) return; // else the view was of a person whom that decision had created
  if (history.state?.decided) history.back();
  else location.replace(link("people"));
}

async function watch() {
  const status = await get("status", { seen: document.hidden ? null : 1 }).catch(() => null);
  const regrouping = isRegrouping(status);
  clearTimeout(watchTimer);
  watchTimer = setTimeout(notice, regrouping ? 500 : 2000);
  regroupNote.className = regrouping ? "waiting" : "problem";
  regroupNote.textContent = regrouping ? "Regrouping" : !status ? "Not connected" : status.error && "Regroup failed";
  regroupNote.title = status?.phase ?? status?.error ?? "";
  return status;
}

/** Follow the catalog, whoever changes it: draw a view that has no faces to move, or else offer to. */
async function notice() {
  const status = await watch();
  if (!status || isBusy()) return;
  const differs = (...facts) => facts.some((fact) => JSON.stringify(status[fact]) !== JSON.stringify(drawnAt[fact]));
  const inUse = document.querySelector("dialog[open], input:focus");
  if (!main.querySelector("[data-follows]") || inUse)
    refreshButton.hidden = !differs("revision", "latest", "changing_regroup_id");
  else if (differs("revision", "latest", "regroup_id", "error") || isRegrouping(status) !== isRegrouping(drawnAt))
    draw();
}

export function start(viewsByName) {
  views = viewsByName;
  undoButton.addEventListener("click", unlessBusy(undo));
  refreshButton.addEventListener("click", unlessBusy(draw));
  addEventListener("hashchange", () => draw(true));
  draw(true);
}
