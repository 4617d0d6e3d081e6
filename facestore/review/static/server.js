// Requests, and messages about them. Addresses are relative, so each carries the token that the page was opened with.

import { fill, h } from "./dom.js";

export function query(parameters) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)).toString();
  return text && `?${text}`;
}

const LOCK_WAIT = 30_000; // milliseconds for which a request is repeated while the catalog is locked
const message = document.getElementById("message");
let messageTimer;

async function request(path, options, deadline = Date.now() + LOCK_WAIT) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("facestore review is not running. Start it again and open its new link.");
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("Content-Type") === "application/json";
  const { error, stale, busy } = isJson ? await response.json() : { error: await response.text() };
  if (!busy) throw Object.assign(new Error(error), { stale });
  if (Date.now() > deadline) throw new Error("Another program still has the catalog locked. Try again when it is done");
  const isSave = path.startsWith("do/");
  tell(`${isSave ? "Not saved yet: waiting" : "Waiting"} for another program that has the catalog locked`, "waiting");
  return request(path, options, deadline);
}

/** Show a message for a while, over any dialog. */
export function tell(text, kind = "") {
  Object.assign(message, { textContent: sentence(text), className: kind });
  message.hidePopover();
  message.showPopover();
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (message.textContent = ""), (kind ? 8000 : 3000) + 30 * text.length);
}

export const get = (path, parameters = {}) => request(path + query(parameters), { priority: "high" });
export const post = (path, body) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const sentence = (text) =>
  text.replace(/^(?!facestore)./, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");

/** An element that shows the engine's progress, and then what `show` makes of its answer. */
export function eventually(path, parameters, show) {
  const element = h("div", {}, h("p.waiting", {}, "Starting…"));
  (async () => {
    do {
      const answer = await get(path, parameters);
      if (!answer.waiting) return fill(element, show(answer));
      element.firstChild.textContent = `${answer.waiting}…`;
      await pause(300);
    } while (element.isConnected);
  })().catch((error) => fill(element, h("p.problem", {}, sentence(error.message))));
  return element;
}
