// One rule: in words, as its 2×2 table, and over time.
"use strict";

function showDetail(rule, baskets, past) {
  byId("history").hidden = !(rule && past);
  byId("detail-title").replaceChildren(rule ? ruleLabel(rule) : "Rule");
  byId("sentence").textContent = rule ? sentence(rule, baskets) : "Choose a rule to see what stands behind it.";
  byId("cells").replaceChildren(...(rule ? cellRows(rule, baskets) : []));
  byId("since").textContent = !(rule && past) ? ""
    : past.since ? `Strong since ${new Date(past.since * 1000).toLocaleString()}` : "Not a strong rule at present";
  if (rule && past) drawHistory(past.history);
}

function cellRows(rule, baskets) {
  const [left, right] = [sideText(rule, "antecedent"), sideText(rule, "consequent")];
  const [onlyLeft, onlyRight] = [rule.antecedent_count - rule.count, rule.consequent_count - rule.count];
  const heading = (text, scope) => element("th", { scope, title: text }, text);
  const cell = (count, className = "") => element("td", { className }, whole(count));
  return [
    element("tr", {}, heading("Baskets", "col"), heading(`with ${right}`, "col"), heading("without", "col")),
    element("tr", {}, heading(`with ${left}`, "row"), cell(rule.count, "both"), cell(onlyLeft)),
    element("tr", {}, heading("without", "row"), cell(onlyRight), cell(baskets - rule.antecedent_count - onlyRight)),
  ];
}
