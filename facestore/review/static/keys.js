// A shortcut is an attribute, data-keys, of the control that it presses, so it works only while that is on offer.
//
// A name must never be taken for shortcuts. So a field that has been typed in has none, and a name field in the view
// takes every letter. Elsewhere a letter is a shortcut only if it is small and Enter follows it, so the speed of typing
// never matters. Other text goes to the control whose keys include "text": a name field, or a button that asks for one.

import { isBusy, onIdle } from "./page.js";
import { tell } from "./server.js";

const MODIFIERS = ["Shift", "Control", "Meta", "AltGraph", "CapsLock", "Dead"];

let ahead = ""; // typed while the view was being replaced
let armed = null; // a letter that may yet be the start of a name, and its control
let stray = false; // text is being typed that has nowhere to go

const isChord = (event) => (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
const isTyped = (event) => [...event.key].length === 1 && !isChord(event);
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
    stray = true;
    return tell("There is no name to type here. Press Esc to use the keys, which Settings lists.");
  }
  press(taker);
  const field = document.activeElement;
  field.value = field === taker ? field.value + text : text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

/** Mark the control that a letter stands for. Only the next key tells whether the letter began a name. */
function arm(letter, control) {
  armed = { letter, control };
  control.dataset.armed = "true";
  tell(`Press Enter for “${control.firstChild.textContent.trim()}”.`);
}

function disarm() {
  delete armed?.control.dataset.armed;
  armed = null;
}

/** The key after a letter. It is seen first, since a face that has the focus takes Enter for itself. */
function onKeyWhileArmed(event) {
  if (!armed || MODIFIERS.includes(event.key)) return;
  const { key } = event;
  const { letter, control } = armed;
  const isText = isTyped(event);
  if (isText || ["Enter", "Escape", "Backspace"].includes(key)) {
    event.preventDefault();
    event.stopPropagation();
  }
  if (event.repeat || key === letter) return; // pressed twice, it is still one answer
  disarm();
  if (isText) write(letter + key);
  else if (key === "Enter" && control.isConnected && !isBusy()) press(control);
}

function onText(event) {
  const { key } = event;
  const letter = event.getModifierState("CapsLock") && !event.shiftKey ? key.toLowerCase() : key;
  const [control] = controlsFor(letter);
  if (stray) write(key);
  else if (!isLetter(key)) return control && onShortcut(event, key);
  else if (!control || textTaker()?.matches("input")) write(key);
  else if (!event.repeat) arm(letter, control);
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
  if (event.defaultPrevented || event.isComposing || !key || MODIFIERS.includes(key)) return;
  if (event.altKey && !isLetter(key)) return;
  const isText = isTyped(event);
  if (isBusy()) return typeAhead(event, isText);
  if (!isText && key !== "Backspace") stray = false;
  const field = event.target.closest("input");
  if (field && key === "Escape" && !field.closest("dialog")) return field.blur();
  if (field && (isText || field.value || field.dataset.typedIn || field.closest("dialog"))) return;
  if (isText) return event.altKey || onText(event);
  const chord = `Control+${event.shiftKey ? "Shift+" : ""}${key.toLowerCase()}`;
  if (!event.altKey) onShortcut(event, isChord(event) ? chord : key);
}

export function listenToKeys() {
  addEventListener("keydown", onKeyWhileArmed, { capture: true });
  addEventListener("keydown", onKey);
  addEventListener("input", (event) => (event.target.dataset.typedIn = "true"));
  for (const interruption of ["pointerdown", "hashchange"])
    addEventListener(interruption, () => {
      stray = false;
      disarm();
    });
  onIdle((refused) => {
    const text = ahead;
    ahead = "";
    const isShortcut = new Set(text).size === 1 && controlsFor(text[0]).length && !textTaker()?.matches("input");
    if (!text || refused) return;
    if (isShortcut) arm(text[0], controlsFor(text[0])[0]);
    else write(text);
  });
}
