// One rule: in words, and as its 2×2 table.
"use strict";

function showDetail(rule, answer, otherwise) {
  fill(byId("detail-title"), rule ? ruleLabel(rule) : "Rule");
  fill(byId("sentence"), rule ? sentence(rule, answer) : otherwise);
  fill(byId("cells"), ...(rule ? cellRows(rule, answer) : []));
  const names = new Map(SIDES.flatMap((side) => rule?.[side].map((item, at) => [item, namesOf(rule, side)[at]]) ?? []));
  fill(byId("products"), ...[...names].map(([product, name]) => link({ tab: "product", product }, {}, `About ${name}`)));
}

function cellRows(rule, { baskets, next_by: isOfSteps }) {
  const [left, right] = SIDES.map((side) => sideText(rule, side));
  const [onlyLeft, onlyRight] = [rule.antecedent_count - rule.count, rule.consequent_count - rule.count];
  const heading = (text, scope) => element("th", { scope }, text);
  const cell = (count, className = "") => element("td", { className }, whole(count));
  return [
    element("tr", {}, heading(isOfSteps ? "Visits" : "Baskets", "col"), heading(`${isOfSteps ? "next " : ""}with ${right}`, "col"), heading("without", "col")),
    element("tr", {}, heading(`with ${left}`, "row"), cell(rule.count, "both"), cell(onlyLeft)),
    element("tr", {}, heading("without", "row"), cell(onlyRight), cell(baskets - rule.antecedent_count - onlyRight)),
  ];
}
