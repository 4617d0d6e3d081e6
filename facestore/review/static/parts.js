// Pieces that several views share.

import { h, number } from "./dom.js";
import { link } from "./page.js";
import { get } from "./server.js";

/** Links that each set one parameter of the address. `choices` holds [value, label, count]. */
export function tabs(path, parameters, name, current, choices, kind = "tabs") {
  return h(
    `nav.${kind}`,
    {},
    choices.map(([value, label, total]) =>
      h(
        "a",
        { href: link(path, { ...parameters, offset: null, [name]: value }), "aria-current": String(value === current) },
        label,
        total != null && h("small", {}, number(total)),
      ),
    ),
  );
}

/** The page that the address names or, if decisions have emptied it, an earlier one. `parameters` follows that. */
export async function getPage(source, filter, parameters) {
  const asked = Number(parameters.offset ?? 0);
  let page = await get(source, { ...filter, offset: parameters.offset });
  for (const offset of [asked - page.page, 0]) {
    if (page.items.length || !asked || offset < 0) continue;
    page = await get(source, { ...filter, offset });
    parameters.offset = offset || null;
    history.replaceState(history.state, "", link(location.hash.slice(2).split("?")[0], parameters));
  }
  return page;
}

/** Links to the pages before and after this one, if there are any. */
export function pager(path, parameters, { items, more, page }, total) {
  const offset = Number(parameters.offset ?? 0);
  const step = (label, to, keys) =>
    h(
      "a.button",
      { href: link(path, { ...parameters, offset: to || null }), "data-keys": keys },
      label,
      h("kbd", { "aria-hidden": "true" }, keys),
    );
  return (
    (offset > 0 || more) &&
    h(
      "nav.pager",
      { "aria-label": "Pages" },
      offset > 0 && step("Previous", Math.max(offset - page, 0), "["),
      items.length > 0 &&
        h(
          "span.muted",
          {},
          `${number(offset + 1)} to ${number(offset + items.length)}`,
          total != null && ` of ${number(total)}`,
        ),
      more && step("Next", offset + page, "]"),
    )
  );
}
