// Two stores or two periods, side by side. A comparison reads the whole window, so it is made only when asked for.
"use strict";

const DIFFERENCES = 100;
const COMPARING_MS = 600_000;
const DAY_MS = 86_400_000;

let compared = null;

async function showComparison(status, members) {
  const [form, [view]] = [byId("compared"), status.view.split("/")];
  const sides = members.slice(0, 500).flatMap((name) => ["=", "!="].map((sign) => `${status.split_by}${sign}${name.slice(view.length + 1)}`));
  fill(byId("known-sides"), ...sides.map((side) => new Option("", side)));
  const query = { view, a: place.get("a"), b: place.get("b"), limit: DIFFERENCES };
  const key = JSON.stringify(query);
  if (key === compared) return true;
  compared = key;
  [form.a.value, form.b.value] = [query.a, query.b];
  byId("differences").hidden = true;
  fill(byId("comparison"), query.a && query.b ? "Comparing…" : "Name the baskets of each side by an attribute, or choose their days.");
  // The rest of the page goes on meanwhile.
  if (query.a && query.b) daemon.json("compare", query, COMPARING_MS).then((answer) => key === compared && drawComparison(answer));
  return true;
}

function drawComparison(answer) {
  if (!answer) return fill(byId("comparison"), "These could not be compared.");
  const [a, b] = [answer.a, answer.b].map(({ side, baskets }) => `${side} (${counted(baskets, "basket")})`);
  const found = answer.total ? `${counted(answer.total, "rule")} differ${answer.total === 1 ? "s" : ""}` : "No rule differs";
  const listed = oneForEachSet(answer.rules);
  const cut = listed.length < answer.total ? ` The surest are shown, each set of items once.` : "";
  fill(byId("comparison"), `${found} by more than chance between A, ${a}, and B, ${b}, as of version ${whole(answer.version)} of ${answer.view}.${cut}`);
  const share = ({ count, baskets }) => `${whole(count)} (${percent(count / baskets)})`;
  const lift = (side) => (side.lift === null ? "–" : ratio(side.lift));
  fill(byId("differences").tBodies[0], ...listed.map((rule) => element("tr", {}, ...[
    ruleLabel(rule),
    rule.change === "association" ? element("b", {}, "how they go together") : "how much they sell",
    share(rule.a), share(rule.b), lift(rule.a), lift(rule.b),
  ].map((content) => element("td", {}, content)))));
  byId("differences").hidden = !listed.length;
}

byId("compared").onsubmit = (event) => {
  event.preventDefault();
  compared = null;
  place.go({ a: event.target.a.value, b: event.target.b.value });
};

// People name the last day of a period, and a side names the first day after it.
byId("compared").onchange = ({ target }) => {
  if (target.type !== "date") return;
  const [side, first, last] = target.closest("fieldset").elements;
  side.value = `${first.value}..${last.value && new Date(last.valueAsNumber + DAY_MS).toISOString().slice(0, 10)}`;
};
