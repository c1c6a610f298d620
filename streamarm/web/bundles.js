// The sets of items that matter most: by revenue where there are amounts, and otherwise by the baskets beyond chance.
"use strict";

const BUNDLES = 6;

// A line that opens the rule in the table's page.
function ruleLine(rule, label, figures, changes = {}) {
  const opened = { tab: "", show: "", page: 0, ...changes, rule: JSON.stringify(SIDES.map((side) => rule[side])) };
  return element("li", {}, link(opened, {}, label), element("span", { className: "quiet figures" }, figures.filter(Boolean).join(" · ")));
}

async function showBundles(status) {
  const hasMoney = status.money?.includes("revenue");
  const answer = await daemon.json("rules", { sort: hasMoney ? "revenue" : "leverage", where: "lift>1.2", limit: 100 });
  if (!answer) return false;
  const lines = oneForEachSet(answer.rules).slice(0, BUNDLES).map((rule) => ruleLine(
    rule,
    status.next_by ? ruleLabel(rule) : element("bdi", {}, SIDES.map((side) => sideText(rule, side)).join(" + ")),
    [hasMoney && `revenue ${money(rule.revenue)}`, counted(rule.count, status.next_by ? "step" : "basket"), `${ratio(rule.lift)}× chance`],
  ));
  fill(byId("bundles-by"), hasMoney ? "by revenue" : "by the baskets beyond chance");
  fill(byId("bundles"), ...(lines.length ? lines : [quiet("No items go together clearly yet.", "li")]));
  return true;
}

byId("bundles").onclick = () => byId("detail").scrollIntoView({ block: "nearest" });
