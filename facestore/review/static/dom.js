// Elements and wording. Text is only ever appended as text, so a name cannot become markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replace an element's children. Lists are flattened, and false and null are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** An element from a tag with optional classes, as in h("p.muted", {}, "text"). */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", Escape: "Esc", Delete: "Del", "Control+a": "Ctrl+A" };

/** A button that the keys in `keys` also press. The first of them is shown on it. */
export function button(label, onclick, { keys, kind = "", ...attributes } = {}) {
  const key = keys?.split(" ")[0];
  const then = /^[a-z]$/.test(key) ? " ↵" : ""; // a letter alone may be the start of a name
  const hint = key && h("kbd", { "aria-hidden": "true" }, (KEY_NAMES[key] ?? key.toUpperCase()) + then);
  const shortcuts = { "data-keys": keys, "aria-keyshortcuts": keys?.replace(" text", "") };
  return h(`button.${kind}`, { type: "button", onclick, ...shortcuts, ...attributes }, label, hint);
}

/** A face. One that cannot be had becomes a placeholder, which `data-missing` marks. */
export function crop(faceId, loading = "lazy", address = `crop/${faceId}`) {
  function missing() {
    image.src = "static/face.svg";
    image.dataset.missing = faceId;
    document.dispatchEvent(new Event("picturemissing"));
  }
  const image = h("img.crop", { loading, alt: "", fetchpriority: "low", draggable: "false" });
  image.addEventListener("error", missing, { once: true });
  image.src = faceId ? address : "static/face.svg";
  return image;
}

/** Show a modal dialog, which is gone once it closes. */
export function dialog(kind, label, ...children) {
  const element = h(`dialog.${kind}`, { "aria-label": label, onclose: () => element.remove() }, children);
  element.addEventListener("mousedown", (event) => event.target === element && element.close());
  // A link to the view behind the dialog draws nothing anew, so nothing else would close it.
  element.addEventListener("click", (event) => event.target.hash === location.hash && element.close());
  document.body.append(element);
  element.showModal();
  return element;
}

/** A dialog with a title and a way out. The decision that follows closes it. */
export function prompt(title, ...content) {
  const cancel = button("Cancel", () => element.close(), { kind: "quiet" });
  const element = dialog("prompt", title, h("div", {}, h("header", {}, h("h2", {}, title), cancel), content));
}

export const askWhether = (title, text, label, go) =>
  prompt(title, h("p", {}, text), button(label, go, { kind: "primary" }));

export const empty = (title, ...rest) => h("div.empty", {}, h("h2", {}, title), rest);
export const number = (value) => value.toLocaleString("en");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const day = (date) => date.toLocaleDateString("sv"); // Swedish dates are ISO 8601
export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Only certainty reads 100%. */
export const percent = (share) => `${share < 1 ? Math.min(Math.round(share * 100), 99) : 100}%`;
export const exactPercent = (share) => `${+(share * 100).toFixed(2)}%`;
