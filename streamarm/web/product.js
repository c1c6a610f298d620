// One product: what leads to it, what it leads to, what follows next visit, and what replaces it.
"use strict";

const PRODUCT_LINES = 8;
const VIEWS_SEARCHED = 20;

let statuses = {};

// Steps and substitutes may each have a view of their own. For a store, that store's member of it is the one.
async function viewWith(status, has) {
  if (has(status)) return status.view;
  if (statuses.key !== String(status.views)) {
    const found = await Promise.all(status.views.slice(0, VIEWS_SEARCHED).map((view) => daemon.json("status", { view })));
    statuses = { key: found.every(Boolean) && String(status.views), found: found.filter(Boolean) };
  }
  const [parent, ...member] = status.view.split("/");
  const fitting = statuses.found.filter((other) => has(other) && other.view !== parent);
  const ofMember = fitting.flatMap((other) => other.members.filter((name) => name === [other.view, ...member].join("/")));
  return ofMember[0] ?? fitting[0]?.view;
}

async function linesAbout(product, side, status, { has, show = "", lacking, none }) {
  const view = await viewWith(status, has);
  if (!view) return [quiet(lacking, "li")];
  const answer = await daemon.json("rules", { view, show, [side]: product, where: "length=2", sort: show ? "" : "evidence", limit: PRODUCT_LINES });
  const other = SIDES.find((each) => each !== side);
  return answer && [
    ...answer.rules.filter((rule) => show || rule.lift > 1).map((rule) => ruleLine(rule, element("bdi", { className: "then" }, sideText(rule, other)), [
      !show && `${percent(rule.confidence)} of ${side === "antecedent" ? "its" : "their"} ${answer.next_by ? "next visits" : "baskets"}`,
      `${ratio(rule.lift)}× chance`,
      Number.isFinite(rule.revenue) && `revenue ${money(rule.revenue)}`,
    ], { view, show })),
    ...(answer.rules.some((rule) => show || rule.lift > 1) ? [] : [quiet(none, "li")]),
    ...(view === status.view ? [] : [quiet(`From the view ${view}.`, "li")]),
  ];
}

async function figuresOf(product, status) {
  const found = await items.find(product, { isWhole: true });
  const known = found?.items.find(({ item }) => item === product);
  tell("no-product", found && !known ? `No item is called “${product}”.` : "");
  const sums = known && status.money && !status.next_by && await daemon.json("itemsets", { item: product, limit: 1 });
  const [{ revenue, margin } = {}] = sums?.itemsets ?? [];
  return !known ? "" : [
    `in ${counted(known.count, "basket")}, ${percent(known.count / (found.baskets || 1))} of all`,
    Number.isFinite(known.price) && `price ${money(known.price)}`,
    Number.isFinite(revenue) && `revenue ${money(revenue)}`,
    Number.isFinite(margin) && `margin ${money(margin)}`,
  ].filter(Boolean).join(" · ");
}

async function showProduct(status) {
  const product = place.get("product");
  const together = { has: (each) => !each.next_by, lacking: "There is no view of single baskets.", none: "No rule is strong enough." };
  const parts = {
    "leads-to-it": ["consequent", together],
    "it-leads-to": ["antecedent", together],
    "follows-it": ["antecedent", { ...together, has: (each) => each.next_by, lacking: "This needs a view with next_by." }],
    "replaces-it": ["antecedent", {
      has: (each) => each.tables.includes("substitutes"),
      show: "substitutes",
      lacking: "This needs a view with substitutes = true.",
      none: "No common product is clearly bought in its place.",
    }],
  };
  byId("product").classList.toggle("unchosen", !product);
  byId("product").ariaBusy = String(byId("product").dataset.product !== product);
  const [figures, ...lists] = !product ? [""] : await Promise.all([
    figuresOf(product, status),
    ...Object.values(parts).map(([side, part]) => linesAbout(product, side, status, part)),
  ]);
  if (product !== place.get("product") || !lists.every(Boolean)) return false;
  fill(byId("product-title"), product ? items.nameOf(product) : "One product");
  fill(byId("product-figures"), figures);
  Object.keys(parts).forEach((id, at) => fill(byId(id), ...(lists[at] ?? [])));
  Object.assign(byId("product"), { ariaBusy: "false" }).dataset.product = product;
  return true;
}

picker(byId("product-name"), "no-product", items.find, (product) => place.go({ product }));
