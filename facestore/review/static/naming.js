// Asking for a name. Enter takes exactly what was typed, unless one of the completions was chosen.

import { count, crop, fill, h, prompt } from "./dom.js";
import { get } from "./server.js";

const COMPLETIONS = 6;
let fields = 0;
let unsaved = { text: "", about: [] };

/** Save a field's text. If that is refused, the next field that is `about` any of the same things starts with it. */
async function saveOrKeep(text, about, save) {
  unsaved = { text, about };
  if (await save()) unsaved = { text: "", about: [] };
}

const keptText = (about) => (about.some((each) => unsaved.about.includes(each)) ? unsaved.text : null);

function form(label, field, submit) {
  function onsubmit(event) {
    event.preventDefault();
    submit();
  }
  return h("form.naming", { onsubmit }, h("div.field", {}, field), h("button.primary", {}, label));
}

/** A form that calls `choose` with a person's id, or with the text typed. It is `about` some face ids. */
export function nameForm(label, choose, { about, except, existingOnly, autofocus = true }) {
  const id = `completions-${++fields}`;
  const list = h("ul.completions", { id, role: "listbox", "aria-label": "People" });
  const input = h("input", {
    role: "combobox",
    "aria-label": "Name",
    "aria-controls": id,
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    placeholder: "Type a name",
    autocomplete: "off",
    spellcheck: "false",
    maxlength: 200,
    required: true,
    autofocus,
    value: keptText(about),
    "data-typed-in": keptText(about) && "true",
    "data-keys": "/ text",
    oninput: complete,
    onkeydown: move,
    onblur: () => show([]),
  });
  input.setSelectionRange(input.value.length, input.value.length);
  let options = [];
  let active = -1;

  async function complete() {
    const text = input.value.trim();
    highlight(-1);
    const found = text ? (await get("people", { search: text, hidden: 1 }).catch(() => ({ items: [] }))).items : [];
    if (text !== input.value.trim() || document.activeElement !== input) return;
    const people = found.filter((person, place) => person.id !== except && (person.exact || place < COMPLETIONS));
    const fresh = text && !existingOnly && !found.some((person) => person.exact) ? [{ name: text }] : [];
    show([...people, ...fresh]);
  }

  function show(people) {
    const chosen = options[active];
    options = people;
    fill(
      list,
      people.map((person, place) =>
        h(
          "li",
          {
            id: `${id}-${place}`,
            role: "option",
            onmousedown: (event) => event.preventDefault(),
            onclick: () => pick(person),
          },
          crop(person.cover_face_id),
          h("bdi", {}, person.name),
          h(
            "small",
            {},
            person.id ? count(person.faces, "face") : "new person",
            person.born && ` · born ${person.born}`,
          ),
        ),
      ),
    );
    input.ariaExpanded = people.length > 0;
    highlight(chosen ? people.findIndex((person) => person.id === chosen.id) : -1);
  }

  function highlight(place) {
    active = place;
    [...list.children].forEach((option, index) => (option.ariaSelected = index === active));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  function move(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    highlight(Math.max(-1, Math.min(active + step, options.length - 1)));
  }

  async function pick(person) {
    show([]);
    await saveOrKeep(input.value, about, () => choose(person?.id ?? input.value));
    if (input.isConnected) complete(); // it was refused, perhaps for a name that two people share
  }

  return form(label, [input, list], () => pick(options[active]));
}

/** Ask for a name in a dialog, under a few of the faces that it is for, with a `note` on what it will do. */
export function askPerson(title, label, choose, options) {
  const faces = options.about
    .filter(Number.isInteger)
    .slice(0, COMPLETIONS)
    .map((id) => crop(id));
  const note = options.note && h("p.muted", {}, options.note);
  prompt(title, faces.length > 0 && h("div.few", {}, faces), note, nameForm(label, choose, options));
}

/** Ask for one value `about` something, with `attributes` for its field. */
export function askValue(title, about, attributes, save) {
  const value = keptText([about]) ?? attributes.value;
  const input = h("input", { "aria-label": title, autofocus: true, autocomplete: "off", ...attributes, value });
  prompt(
    title,
    form("Save", input, () => saveOrKeep(input.value, [about], () => save(input.value))),
  );
  input.select();
}
