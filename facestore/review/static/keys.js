// A shortcut is an attribute, data-keys, of the control that it presses, so it works only while that is on offer.

export function onKey(event) {
  if (event.defaultPrevented || event.isComposing || event.altKey || !event.key) return;
  const chord = event.ctrlKey || event.metaKey;
  const character = event.key.length === 1;
  const key = (chord ? "Control+" : "") + (character ? event.key.toLowerCase() : event.key);
  const field = event.target.closest("input, select");
  const dialog = [...document.querySelectorAll("dialog[open]")].pop();
  if (field && key === "Escape" && !dialog) return field.blur();
  if (field && (field.value || field.type === "date" || (character && !chord))) return;
  const offered = [...(dialog ?? document).querySelectorAll("[data-keys]")];
  if (!field) offered.push(document.getElementById("undo"));
  const control = offered.find((each) => each.dataset.keys.split(" ").includes(key) && each.getClientRects().length);
  if (!control) return;
  event.preventDefault();
  if (event.repeat) return; // a key held down is one answer
  if (control.matches("input")) control.focus();
  else control.click();
}
