// Everyone at a glance: how much is named, the people, and the clusters that have no name yet.

import { count, crop, empty, fill, h, number, percent } from "./dom.js";
import { isBusy, isRegrouping, link } from "./page.js";
import { getPage, pager } from "./parts.js";
import { get, tell } from "./server.js";

const SHARES = {
  confirmed: "confirmed",
  suggested: "suggested",
  grouped: "in unnamed clusters",
  alone: "not grouped",
  ignored: "ignored",
};

/** With `list`, one list alone, a page at a time. */
export async function peopleView(parameters, id, { status }) {
  const news = await get("news");
  const [overview, content] = await Promise.all([get("overview"), lists(parameters, status, news)]);
  if (!overview.faces)
    return h(
      "div",
      { "data-follows": true },
      empty("No faces yet", h("p", {}, "Bring some in with facestore scan or facestore import.")),
    );
  const results = h("div", {}, content);
  const search = h("input", {
    type: "search",
    placeholder: "Search names",
    "aria-label": "Search names",
    "data-keys": "/",
    value: parameters.search,
  });
  let searching;
  async function find() {
    const text = search.value;
    const asked = { search: text.trim() || null };
    const found = await lists(asked, status, news).catch((error) => tell(error.message, "problem"));
    if (text !== search.value || !found || isBusy() || !search.isConnected) return;
    history.replaceState(null, "", link("people", asked));
    fill(results, found);
  }
  search.addEventListener("input", () => (searching = find()));
  search.addEventListener("keydown", async (event) => {
    if (event.key !== "Enter") return;
    await searching;
    if (search.isConnected) results.querySelector(".card")?.click();
  });
  const hidden =
    overview.hidden > 0 &&
    h(
      "p",
      {},
      h(
        "a",
        { href: link("people", { list: "people", hidden: 1 }) },
        `Include ${count(overview.hidden, "hidden person", "hidden people")}`,
      ),
    );
  const fresh = h(
    "a.button.soft.news",
    { href: link("faces/new") },
    `${count(news.faces, "face")} new since your last visit`,
  );
  return [progress(overview, search), news.faces > 0 && fresh, results, hidden];
}

function progress(overview, search) {
  const named = overview.confirmed + overview.suggested;
  const shares = Object.keys(SHARES).filter((status) => overview[status]);
  const label = (status) => `${number(overview[status])} ${SHARES[status]}`;
  return h(
    "section.progress",
    {},
    h(
      "header",
      {},
      h(
        "div",
        {},
        h("h1", {}, `${percent(named / (overview.faces - overview.ignored || 1))} named`),
        h(
          "p.muted",
          {},
          `${count(overview.faces, "face")} in ${count(overview.images, "photograph")} · ${overview.file}`,
        ),
      ),
      h("div.row", {}, search, h("a.button.primary", { href: link("questions") }, "Answer questions")),
    ),
    h(
      "div.meter",
      { "aria-hidden": "true" },
      shares.map((status) => h(`span.${status}`, { style: { flexGrow: overview[status] } })),
    ),
    h(
      "ul.legend",
      {},
      shares.map((status) => h("li", {}, h(`i.${status}`), h("a", { href: link(`faces/${status}`) }, label(status)))),
    ),
  );
}

async function lists(parameters, status, news) {
  const { list, search, hidden } = parameters;
  const ignored = list === "ignored";
  const [people, clusters] = await Promise.all([
    (list ?? "people") === "people" && getPage("people", { search, hidden: search ? 1 : hidden }, parameters),
    list !== "people" && !search && getPage("clusters", { ignored: ignored || null }, parameters),
  ]);
  const sections = [
    ["people", "People", people, (person) => personCard(person, news.people[person.id])],
    ignored
      ? ["ignored", "Ignored clusters", clusters, clusterCard]
      : ["clusters", "Unnamed clusters", clusters, clusterCard],
  ]
    .filter(([, , page]) => page && page.items.length)
    .map(([name, title, page, card]) =>
      h(
        "section",
        {},
        h("h2", {}, title),
        h(name === "people" ? "div.cards.people" : "div.cards.clusters", {}, page.items.map(card)),
        pager("people", { ...parameters, list: name }, page),
      ),
    );
  if (sections.length) return sections;
  if (ignored) return empty("No cluster is ignored");
  if (search) return empty("Nobody has that name");
  return h(
    "div",
    { "data-follows": true },
    isRegrouping(status)
      ? empty("Grouping the faces")
      : empty("No clusters yet", h("p", {}, "They appear here when a regroup has found some.")),
  );
}

const personCard = (person, fresh) =>
  h(
    "a.card",
    { href: link(`person/${person.id}`, { show: fresh && "new" }) },
    crop(person.cover_face_id),
    fresh && h("span.badge", {}, `${number(fresh)} new`),
    h("strong", { title: person.name }, person.name),
    h("small", {}, count(person.faces, "face"), person.hidden ? " · hidden" : ""),
  );

const clusterCard = (cluster) =>
  h(
    "a.card",
    { href: link(`cluster/${cluster.id}`), "data-cluster": cluster.id },
    crop(cluster.cover_face_id),
    h("small", {}, count(cluster.size, "face")),
  );
