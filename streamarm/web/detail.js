// One rule: in words, and as its 2×2 table.
"use strict";

function showDetail(rule, baskets) {
  fill(byId("detail-title"), rule ? ruleLabel(rule) : "Rule");
  fill(byId("sentence"), rule ? sentence(rule, baskets) : "Choose a rule to see what stands behind it.");
  fill(byId("cells"), ...(rule ? cellRows(rule, baskets) : []));
}

function cellRows(rule, baskets) {
  const [left, right] = SIDES.map((side) => sideText(rule, side));
  const [onlyLeft, onlyRight] = [rule.antecedent_count - rule.count, rule.consequent_count - rule.count];
  const heading = (text, scope) => element("th", { scope }, text);
  const cell = (count, className = "") => element("td", { className }, whole(count));
  return [
    element("tr", {}, heading("Baskets", "col"), heading(`with ${right}`, "col"), heading("without", "col")),
    element("tr", {}, heading(`with ${left}`, "row"), cell(rule.count, "both"), cell(onlyLeft)),
    element("tr", {}, heading("without", "row"), cell(onlyRight), cell(baskets - rule.antecedent_count - onlyRight)),
  ];
}
