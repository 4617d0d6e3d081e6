// A shortcut is an attribute, data-keys, of the control that it presses, so it works only while that is on offer.
//
// A name must never be taken for shortcuts. So a field that has been typed in has none, and a name field in the view
// takes every letter. Elsewhere a letter is a shortcut only if it is small and stands alone. Other text goes to the
// control whose keys include "text": a name field, or a button that asks for a name.

import { hold, isBusy, onIdle } from "./page.js";
import { tell } from "./server.js";

const ALONE = 200; // milliseconds with no other letter, after which a letter is a shortcut
const WORD = 1500; // milliseconds with no key, after which text that had nowhere to go has ended

let ahead = ""; // typed while the view was being replaced
let waiting = null; // a letter that may yet be the start of a name
let strayUntil = 0;

const isLetter = (key) => /^\p{L}$/u.test(key);

/** The controls that a key presses now. */
function controlsFor(key) {
  const dialog = [...document.querySelectorAll("dialog[open]")].pop();
  const offered = [...(dialog ?? document).querySelectorAll("[data-keys]")];
  if (dialog?.matches(".photograph")) offered.push(document.getElementById("undo"));
  const usable = (control) => control.getClientRects().length && !control.matches(":disabled");
  return offered.filter((control) => control.dataset.keys.split(" ").includes(key) && usable(control));
}

/** Where text goes. A button, which is about selected faces, comes before the view's own field. */
const textTaker = () => controlsFor("text").find((control) => !control.matches("input")) ?? controlsFor("text")[0];
const press = (control) => (control.matches("input") ? control.focus() : control.click());

function write(text) {
  const taker = textTaker();
  if (!taker) {
    strayUntil = performance.now() + WORD;
    return tell("There is no name to type here. Settings lists the keys.");
  }
  press(taker);
  const field = document.activeElement;
  field.value = field === taker ? field.value + text : text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Press a control once its letter has stood alone. */
function wait(letter, control) {
  const release = hold();
  const timer = setTimeout(() => waiting.end(true), ALONE);
  function end(pressed) {
    clearTimeout(timer);
    waiting = null;
    release();
    if (pressed && control.isConnected) press(control);
  }
  waiting = { letter, end };
}

function onText(event) {
  const { key } = event;
  const letter = event.getModifierState("CapsLock") && !event.shiftKey ? key.toLowerCase() : key;
  const [control] = controlsFor(letter);
  if (performance.now() < strayUntil) strayUntil = performance.now() + WORD;
  else if (!isLetter(key)) return control && onShortcut(event, key);
  else if (!control || textTaker()?.matches("input")) write(key);
  else if (controlsFor("text").includes(control)) press(control);
  else if (!event.repeat) wait(letter, control);
  event.preventDefault();
}

function onShortcut(event, key) {
  const [control] = controlsFor(key);
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) press(control); // a key held down is one answer
}

/** Keep the text for the view to come. Enter is dropped, because it would name faces that have not been seen. */
function typeAhead(event, isText) {
  if (event.key === "Backspace") ahead = ahead.slice(0, -1);
  else if (isText && !event.repeat && (ahead || isLetter(event.key))) ahead += event.key;
  if (isText || ["Enter", "Backspace"].includes(event.key)) event.preventDefault();
}

function onKey(event) {
  const { key } = event;
  const chord = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (event.defaultPrevented || event.isComposing || !key || ["Shift", "Control", "Meta"].includes(key)) return;
  if (event.altKey && !isLetter(key)) return;
  const isText = [...key].length === 1 && !chord;
  if (waiting && isText) {
    event.preventDefault();
    const { letter, end } = waiting;
    if (key.toLowerCase() === letter) return; // pressed twice, it is still one answer
    end(false);
    return write(letter + key);
  }
  waiting?.end(true);
  if (isBusy()) return typeAhead(event, isText);
  if (!isText) strayUntil = 0;
  const field = event.target.closest("input");
  if (field && key === "Escape" && !field.closest("dialog")) return field.blur();
  if (field && (isText || field.value || field.dataset.typedIn || field.closest("dialog"))) return;
  if (isText) return event.altKey || onText(event);
  if (!event.altKey) onShortcut(event, chord ? `Control+${key.toLowerCase()}` : key);
}

export function listenToKeys() {
  addEventListener("keydown", onKey);
  addEventListener("input", (event) => (event.target.dataset.typedIn = "true"));
  addEventListener("pointerdown", () => (strayUntil = 0));
  onIdle((refused) => {
    const text = ahead;
    ahead = "";
    const isShortcut = new Set(text).size === 1 && controlsFor(text[0]).length && !textTaker()?.matches("input");
    if (text && !refused && !isShortcut) write(text);
  });
}
