// The live page: its connection, its view, and the loops that keep it current.
"use strict";

const REFRESH_MS = 1000;
const HISTORY_MS = 5000;

const explorer = new Explorer({
  async rules(query) {
    const answer = await daemon.json("rules", query);
    items.learn(answer?.rules ?? []);
    return answer;
  },
  csv: async (query) => (await daemon.request("rules", { ...query, limit: 0, format: "csv" }))?.blob().catch(() => null),
  follow,
});
let news = new News();
let past = {};
let members = {};
let drawnId = null;

const isPaused = () => byId("pause").ariaPressed === "true";

function say(text, className) {
  fill(byId("connection"), text);
  byId("connection").className = `live ${className}`;
}

// A refused request is explained until the user does something else; an outage, until it ends.
daemon.onProblem = (status, message) => {
  if (status === 400 || status === 404) {
    tell("refusal", message);
    if (status === 404 && place.get("view")) changeView("");
  } else if (status === 401 || (status === 403 && sessionStorage.getItem("token"))) {
    say("locked", "bad");
    byId("wrong-token").hidden = !sessionStorage.getItem("token");
    document.body.classList.add("locked");
    byId("token").focus();
  } else {
    say("reconnecting", "bad");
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

function offer(select, choices, chosen) {
  fill(select, ...choices.map(([value, label]) => new Option(label, value)));
  if (select.value !== chosen) select.value = chosen;
}

// Only a split view lists its members, so a link to one of them asks that view for the others.
async function showChoices(status) {
  if (place.get("show") && !status.tables.includes(place.get("show"))) place.set({ show: "" });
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
  byId("explorer").hidden = isEmpty;
}

async function refresh() {
  const status = await daemon.json("status", {});
  if (!status || isPaused()) return;
  say("live", "good");
  showHealth(status);
  showEmpty(!status.baskets);
  await showChoices(status);
  if (status.baskets && status.id !== drawnId && !isPaused()) {
    await explorer.refresh();
    await showCart();
    drawnId = explorer.shown?.id;
  }
  if (!isPaused()) news.draw();
}

function changeView(view) {
  place.set({ view, page: 0 });
  explorer.chosen = drawnId = null;
  news.connection.abort();
  news = new News();
  byId("pause").ariaPressed = "false";
  refresh();
}

async function forever(work, restAfter = () => REFRESH_MS) {
  for (;;) {
    const started = performance.now();
    if (!document.body.classList.contains("locked")) await Promise.resolve(work()).catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, restAfter(performance.now() - started)));
  }
}

byId("pause").onclick = () => {
  byId("pause").ariaPressed = String(!isPaused());
  if (!isPaused()) return refresh();
  explorer.abandon();
  say("paused", "quiet");
};
byId("view").onchange = () => changeView(byId("view").value);
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  document.body.classList.remove("locked");
  refresh();
};

// Resting at least as long as the work took leaves time for the user on a slow device, and for others on a busy daemon.
forever(() => isPaused() || document.hidden || refresh(), (took) => Math.max(REFRESH_MS, Math.min(took, 5 * REFRESH_MS)));
forever(() => news.follow());
