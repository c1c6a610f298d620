// The live page: its connection, its view, and the loops that keep it current.
"use strict";

const REFRESH_MS = 1000;
const HISTORY_MS = 5000;

const explorer = new Explorer({
  async rules(query) {
    const answer = await daemon.json("rules", { ...query, measures: query.show ? "" : "since" });
    items.learn(answer?.rules ?? []);
    return answer;
  },
  find: items.find,
  nameOf: items.nameOf,
  hasPairs: () => latest?.itemsets > latest?.frequent_items,
  save: saveRules,
  follow,
});
let news = new News();
let past = {};
let members = {};
// The view that is being shown, its last status, and the version and address that were last drawn whole.
let view = place.get("view");
let latest = null;
let drawn = null;

const isPaused = () => byId("pause").ariaPressed === "true";

function say(text, className) {
  fill(byId("connection"), text);
  byId("connection").className = `live ${className}`;
}

// A refused request is explained until the user does something else; an outage, until it ends.
daemon.onProblem = (status, message, askedView) => {
  if (status === 400 || status === 404) {
    tell("refusal", message);
    if (status === 404 && view && askedView === view) place.go({ view: "" }, { isAmending: true });
  } else if (status === 401 || (status === 403 && sessionStorage.getItem("token"))) {
    say("locked", "bad");
    byId("wrong-token").hidden = !sessionStorage.getItem("token");
    document.body.classList.add("locked");
    byId("token").focus();
  } else {
    say(isPaused() ? "paused" : "reconnecting", "bad");
    tell("notice", `${message || "The daemon does not answer"}. What is shown may be out of date.`);
  }
};
for (const type of ["input", "click"]) document.addEventListener(type, () => tell("refusal", ""), { capture: true });

// Draws a rule's history, which is costly to read, and gives its present counts if it has any.
async function follow(rule, { isListed }) {
  const key = rule && `${place.get("view")} ${isListed} ${keyOf(rule)}`;
  if (key !== past.key) byId("past").classList.add("stale");
  if (key !== past.key || !isListed || performance.now() > past.asked + HISTORY_MS) {
    const answer = rule && daemon.json("history", { antecedent: rule.antecedent, consequent: rule.consequent });
    past = { key, answer, asked: performance.now() };
  }
  const answer = await past.answer;
  if (key !== past.key || !answer) return null;
  const now = answer.history.at(-1);
  const standing = now.count || isListed ? "Not a strong rule at present" : "No longer frequent; these are its last counts";
  byId("past").classList.remove("stale");
  fill(byId("since"), answer.since ? `Strong since ${clock(answer.since * 1000)}` : standing);
  drawHistory(answer.history);
  return now.count ? now : null;
}

// The daemon has only its newest version. Once a paused page is behind that, its own rows are all there is to save.
async function saveRules(query, shown) {
  const isCurrent = async () => !isPaused() || (await daemon.json("status", {}))?.id === shown.id;
  const response = await isCurrent() && await daemon.request("rules", { ...query, limit: 0, format: "csv" });
  const file = response && await response.blob().catch(() => null);
  if (file && await isCurrent()) return save("rules.csv", file);
  if (!isPaused()) return;
  const columns = [...new Set(shown.rules.flatMap(Object.keys))].filter((name) => name !== "since");
  const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const cell = (value) => (Array.isArray(value) ? quoted(`{${value.map((each) => quoted(String(each ?? ""))).join(", ")}}`) : value ?? "");
  const lines = [columns, ...shown.rules.map((rule) => columns.map((name) => cell(rule[name])))].map(String);
  if (shown.total > shown.rules.length) savePart(lines, `the first ${whole(shown.rules.length)} of ${whole(shown.total)} rules`);
  else save("rules.csv", lines);
}

function offer(select, choices, chosen) {
  fill(select, ...choices.map(([value, label]) => new Option(label, value)));
  if (select.value !== chosen) select.value = chosen;
}

// Only a split view lists its members, so a link to one of them asks that view for the others.
async function showChoices(status) {
  if (place.get("show") && !status.tables.includes(place.get("show"))) place.go({ show: "" }, { isAmending: true });
  offer(byId("filters").show, status.tables.map((name) => [name === "strong" ? "" : name, name]), place.get("show"));
  byId("show-field").hidden = status.tables.length < 2;
  const [parent] = status.view.split("/");
  const names = parent === status.view ? status.members : members[parent] ?? (await daemon.json("status", { view: parent }))?.members;
  members = { [parent]: names };
  offer(byId("view"), [...new Set([...status.views, ...names ?? [], status.view])].sort().map((name) => [name, name]), status.view);
}

function showEmpty(isEmpty) {
  const login = sessionStorage.getItem("token") ? ' -H "Authorization: Bearer $STREAMARM_TOKEN"' : "";
  fill(byId("first-basket"), `curl ${new URL("v1/events", location)}${login} -d '{"items": ["milk", "bread"]}'`);
  fill(byId("first-file"), `streamarm send baskets.csv --to ${new URL(".", location).href.slice(0, -1)}`);
  byId("empty").hidden = !isEmpty;
}

function showTab() {
  const tab = ["product", "compare"].includes(place.get("tab")) ? place.get("tab") : "";
  for (const button of byId("tabs").children) button.ariaCurrent = button.dataset.tab === tab ? "page" : null;
  for (const [id, own] of Object.entries({ summary: "", explorer: "", product: "product", compare: "compare" })) {
    byId(id).hidden = !latest?.baskets || own !== tab;
  }
  byId("health").hidden = !latest || Boolean(tab);
  tell("loading", latest ? "" : `Waiting for ${view || "the daemon"}…`);
  return tab;
}

// Gives whether all of it could be drawn. What could not is tried again.
async function drawTab(status) {
  const tab = showTab();
  if (tab === "product") return showProduct(status);
  if (tab === "compare") return showComparison(status, members[status.view.split("/")[0]] ?? []);
  if (!isPaused() || explorer.answered !== explorer.wanted) await explorer.refresh();
  const parts = await Promise.all([showCart(), isPaused() || showBundles(status), items.lookUp(itemsOf(explorer.query))]);
  explorer.showPlace();
  return parts[0] && parts[1] && explorer.answered === explorer.wanted;
}

// A paused page still asks, to know whether the daemon is there, and draws only what the user has changed.
async function refresh() {
  const status = await daemon.json("status", {});
  if (!status) return;
  say(...(isPaused() ? ["paused", "quiet"] : ["live", "good"]));
  if (!isPaused() || !latest) {
    latest = status;
    showHealth(status);
    showEmpty(!status.baskets);
    showTab();
    await showChoices(status);
  }
  tell("notice", latest ? noticeOf(latest) : "");
  if (!latest) return;
  const [own, key] = [news, `${latest.id} ${place.parameters}`];
  if (latest.baskets && key !== drawn && await drawTab(latest)) drawn = key;
  if (!isPaused()) await own.catchUp(status);
  if (!isPaused() && own === news) own.draw();
}

// Nothing of one view may stand under another's name.
place.listeners.push((isTyping) => {
  if (place.get("view") !== view) {
    [view, latest, drawn, news] = [place.get("view"), null, null, new News()];
    explorer.clear();
    for (const id of ["bundles", "news", "advice", "leads-to-it", "it-leads-to", "follows-it", "replaces-it", "product-figures"]) fill(byId(id));
    byId("pause").ariaPressed = "false";
    byId("empty").hidden = true;
    tell("notice", "");
    refresh();
  } else if (latest?.baskets && !isTyping) {
    drawTab(latest);
  }
  showTab();
});

for (const button of byId("tabs").children) button.onclick = () => place.go({ tab: button.dataset.tab });
byId("pause").onclick = () => {
  byId("pause").ariaPressed = String(!isPaused());
  if (!isPaused()) return refresh();
  explorer.abandon();
  say("paused", "quiet");
};
byId("view").onchange = () => place.go({ view: byId("view").value, page: 0, rule: "" });
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  document.body.classList.remove("locked");
  refresh();
};

// Resting at least as long as the work took leaves time for the user on a slow device, and for others on a busy daemon.
(async () => {
  showTab();
  for (;;) {
    const started = performance.now();
    if (!document.hidden && !document.body.classList.contains("locked")) await refresh().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, Math.max(REFRESH_MS, Math.min(performance.now() - started, 5 * REFRESH_MS))));
  }
})();
