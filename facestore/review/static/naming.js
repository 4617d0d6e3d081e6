// Asking for a name. Enter takes exactly what was typed, unless one of the completions was chosen.

import { button, count, crop, dialog, fill, h } from "./dom.js";
import { get } from "./server.js";

const COMPLETIONS = 6;
let fields = 0;

function form(label, field, submit) {
  function onsubmit(event) {
    event.preventDefault();
    submit();
  }
  return h("form.naming", { onsubmit }, h("div.field", {}, field), h("button.primary", {}, label));
}

/** A form that calls `choose` with a person's id, or with the text typed. */
export function nameForm(label, choose, { except, existingOnly, autofocus = true } = {}) {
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
    "data-keys": "/",
    oninput: complete,
    onkeydown: move,
    onblur: () => show([]),
  });
  let options = [];
  let active = -1;

  async function complete() {
    const text = input.value.trim();
    highlight(-1);
    const found = text ? (await get("people", { search: text, hidden: 1 }).catch(() => ({ items: [] }))).items : [];
    if (text !== input.value.trim() || document.activeElement !== input) return;
    const isTyped = (person) => person.name.localeCompare(text, [], { sensitivity: "accent" }) === 0;
    const people = found.filter((person) => person.id !== except).sort((a, b) => isTyped(b) - isTyped(a));
    const fresh = text && !existingOnly && !found.some(isTyped) ? [{ name: text }] : [];
    show([...people.slice(0, COMPLETIONS), ...fresh]);
  }

  function show(people) {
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
          h("small", {}, person.id ? count(person.faces, "face") : "new person"),
        ),
      ),
    );
    input.ariaExpanded = people.length > 0;
    highlight(-1);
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

  function pick(person) {
    show([]);
    choose(person?.id ?? input.value);
  }

  return form(label, [input, list], () => pick(options[active]));
}

/** A dialog around a form. The decision that follows closes it. */
function prompt(title, content) {
  const cancel = button("Cancel", () => element.close(), { kind: "quiet" });
  const element = dialog("prompt", title, h("div", {}, h("header", {}, h("h2", {}, title), cancel), content));
}

export const askPerson = (title, label, choose, options) => prompt(title, nameForm(label, choose, options));

/** Ask for one value, with `attributes` for its field. */
export function askValue(title, attributes, save) {
  const input = h("input", { "aria-label": title, autofocus: true, autocomplete: "off", ...attributes });
  prompt(
    title,
    form("Save", input, () => save(input.value)),
  );
  input.select();
}
