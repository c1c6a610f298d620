// What only a daemon can give: health, news, recommendations and a choice of views.
"use strict";

const NEWS_KEPT = 60;
const REFRESH_MS = 1000;

const explorer = new Explorer({
  rules: (query) => daemon.json("rules", query),
  csv: async (query) => (await daemon.request("rules", { ...query, limit: 0, format: "csv" }))?.blob(),
  follow: (rule) => daemon.json("history", { antecedent: rule.antecedent, consequent: rule.consequent }),
});
const displayNames = new Map();
let following = new AbortController();
let drawnId = null;
let readings = [];

function say(text, className) {
  Object.assign(byId("connection"), { textContent: text, className: `live ${className}` });
}

function warn(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

daemon.onProblem = (status, message) => {
  if (status === 401) {
    byId("login").hidden = false;
    byId("explorer").hidden = true;
  }
  if (status === 400 || status === 404) warn(message);
  if (status === 404) place.set({ view: "" });
  else if (status !== 400) say(status === 401 ? "locked" : "reconnecting", "bad");
};

function offer(select, choices, chosen) {
  if (JSON.stringify(choices) !== select.dataset.choices) {
    select.dataset.choices = JSON.stringify(choices);
    select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  }
  select.value = chosen;
}

function showHealth(status) {
  readings = [...readings.slice(-5), [performance.now(), status.position]];
  const [[then, before], [now, after]] = [readings[0], readings.at(-1)];
  const pass = status.last_full_pass;
  const lag = status.lag + status.stream_backlog + status.kafka_lag;
  const figures = [
    [`Baskets (window ${status.window.size})`, whole(status.baskets)],
    ["Events a second", now > then ? whole(Math.max(after - before, 0) / (now - then) * 1000) : "–"],
    ["Events behind", status.has_miner ? whole(lag) : "no miner", status.has_miner ? "" : "bad"],
    ["Version", whole(status.version)],
    ["Last full pass", pass ? `${clock(pass.at)} ${pass.mismatches ? "repaired" : "✓"}` : "none yet", pass?.mismatches ? "bad" : ""],
    ["Budget", status.limited ? "limited" : "within", status.limited ? "bad" : ""],
  ];
  byId("health").replaceChildren(...figures.map(([name, value, className = ""]) => (
    element("div", {}, element("dt", {}, name), element("dd", { className }, value)))));
  const common = status.in_nearly_every_basket.join(", ");
  warn(status.limited
    ? `Too many rules: these are exact for up to ${status.max_length} items and at least ${whole(status.min_count)} baskets.`
    : common && `Nearly every basket has ${common}, so anything seems to lead to that. Consider --exclude.`);
}

function showChoices(status) {
  const names = [...status.views, ...status.members, status.view];
  const others = [...byId("view").options].map((option) => option.value).filter((name) => name.includes("/"));
  offer(byId("view"), [...new Set([...names, ...others])].sort().map((name) => [name, name]), status.view);
  if (!status.tables.includes(place.get("show"))) place.set({ show: "" });
  offer(byId("filters").show, status.tables.map((name) => [name === "strong" ? "" : name, name]), place.get("show"));
  byId("show-field").hidden = status.tables.length < 2;
}

function showNews(update) {
  const news = byId("news");
  for (const [list, sign, className] of [["removed", "−", "bad"], ["added", "+", "good"]]) {
    const entry = (content) => element("li", {}, element("b", { className, title: list }, sign), content, element("time", {}, clock(update.at)));
    const rules = (update[list] ?? []).slice(0, 8);
    const more = (update[`${list}_total`] ?? 0) - rules.length;
    const named = (items) => items.map((item) => displayNames.get(item) ?? item);
    const entries = rules.map((rule) => entry(ruleLabel({ antecedent: named(rule.antecedent), consequent: named(rule.consequent) })));
    if (entries.length) news.querySelector("li.quiet")?.remove();
    news.prepend(...entries, ...(more ? [entry(`and ${whole(more)} more`)] : []));
  }
  while (news.children.length > NEWS_KEPT) news.lastChild.remove();
}

async function showCart() {
  const cart = place.all("cart");
  const nameOf = (item) => displayNames.get(item) ?? item;
  if (byId("cart-items").dataset.cart !== JSON.stringify(cart)) {
    byId("cart-items").dataset.cart = JSON.stringify(cart);
    byId("cart-items").replaceChildren(...cart.map((item) => element("button", {
      ariaLabel: `Remove ${nameOf(item)}`,
      onclick: () => changeCart(cart.filter((other) => other !== item)),
    }, `${nameOf(item)} ×`)));
  }
  const found = cart.length ? (await daemon.json("recommend", { item: cart, limit: 4 }))?.recommendations : [];
  if (!found || JSON.stringify(cart) !== JSON.stringify(place.all("cart"))) return;
  const lines = found.map(({ rule }) => element("li", {}, element("b", { className: "then" }, sideText(rule, "consequent")),
    element("span", { className: "quiet" }, `${percent(rule.confidence)} of baskets with ${sideText(rule, "antecedent")}`)));
  const hint = cart.length ? "No rule suggests anything for this cart." : "Add items to see what the rules would offer.";
  byId("advice").replaceChildren(...(lines.length ? lines : [element("li", { className: "quiet" }, hint)]));
}

function changeCart(cart) {
  place.set({ cart: [...new Set(cart)] });
  byId("item").value = "";
  byId("item").focus();
  showCart();
}

function learnItems(rules) {
  const known = displayNames.size;
  for (const rule of known < 5000 ? rules : []) {
    for (const side of ["antecedent", "consequent"]) rule[side].forEach((item, at) => displayNames.set(item, namesOf(rule, side)[at]));
  }
  if (displayNames.size > known) byId("known-items").replaceChildren(...[...displayNames.values()].map((name) => new Option("", name)));
}

async function refresh() {
  const status = await daemon.json("status", {});
  if (!status) return;
  say("live", "good");
  showHealth(status);
  showChoices(status);
  byId("empty").hidden = status.baskets > 0;
  byId("explorer").hidden = !status.baskets;
  const login = sessionStorage.getItem("token") ? ' -H "Authorization: Bearer $STREAMARM_TOKEN"' : "";
  byId("first-basket").textContent = `curl ${new URL("v1/events", location)}${login} -d '{"items": ["milk", "bread"]}'`;
  if (status.baskets && status.id !== drawnId) {
    await explorer.refresh();
    learnItems(explorer.best?.rules ?? []);
    await showCart();
    drawnId = explorer.shown?.id;
  }
}

async function forever(work) {
  for (;;) {
    if (byId("login").hidden) await work();
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

const isPaused = () => byId("pause").ariaPressed === "true";
byId("pause").onclick = () => {
  byId("pause").ariaPressed = String(!isPaused());
  say(isPaused() ? "paused" : "live", isPaused() ? "quiet" : "good");
};
byId("view").onchange = () => {
  place.set({ view: byId("view").value, page: 0 });
  [explorer.chosen, readings] = [null, []];
  byId("news").replaceChildren();
  following.abort();
  following = new AbortController();
  refresh();
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("login").hidden = true;
};
byId("add-item").onsubmit = (event) => {
  event.preventDefault();
  const typed = byId("item").value.trim();
  const known = [...displayNames].find(([, name]) => name.toLowerCase() === typed.toLowerCase());
  if (typed) changeCart([...place.all("cart"), displayNames.has(typed) || !known ? typed : known[0]]);
};

forever(() => isPaused() || document.hidden || refresh());
forever(() => daemon.follow((update) => isPaused() || showNews(update), following.signal));
