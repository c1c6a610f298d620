// The report's source: the rules that are inside the file.
"use strict";

function selected({ search, where, significant, non_redundant: isNew, sort }) {
  const words = search.toLowerCase().split(",").map((word) => word.trim());
  const bounds = where.map((text) => text.split(">=")).map(([name, least]) => [name, parseFloat(least) / (least.endsWith("%") ? 100 : 1)]);
  return report.rules
    .filter((rule) => words.every((word) => `${ruleText(rule)}\n${rule.antecedent}\n${rule.consequent}`.toLowerCase().includes(word)))
    .filter((rule) => bounds.every(([name, least]) => rule[name] >= least))
    .filter((rule) => !(significant && rule.adjusted_p > significant) && !(isNew && rule.redundant))
    .sort((one, other) => other[sort] - one[sort]);
}

function asCsv(rules) {
  const measures = ["count", "support", "confidence", "lift"];
  const cell = (items) => `"{${items.join(", ").replaceAll('"', '""')}}"`;
  const lines = rules.map((rule) => [cell(rule.antecedent), cell(rule.consequent), ...measures.map((name) => rule[name])]);
  return new Blob(["\ufeff", [["antecedent", "consequent", ...measures], ...lines].join("\r\n")], { type: "text/csv" });
}

document.body.className = "report";
document.title = byId("subject").textContent = report.title;
const figures = { Baskets: report.baskets, Rules: report.total, "Baskets that a rule needs": report.min_count };
if (report.rules.length < report.total) figures["Rules here, by leverage"] = report.rules.length;
byId("health").append(...Object.entries(figures).map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, whole(value)))));

new Explorer({
  rules(query) {
    const rules = selected(query);
    return { ...report, total: rules.length, rules: rules.slice(query.offset, query.offset + query.limit) };
  },
  csv: (query) => asCsv(selected(query)),
}).refresh();
