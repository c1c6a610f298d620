// The report's source: the rules that are inside the file.
"use strict";

const spellings = new Map(report.rules.map((rule) => (
  [rule, SIDES.flatMap((side) => [...rule[side], ...namesOf(rule, side)]).join("\n").toLowerCase()])));

const setOf = (rule) => JSON.stringify(SIDES.flatMap((side) => rule[side].map((item, at) => [item, rule[`${side}_kinds`]?.[at]])).sort());

// Rounded, as 0.7 / 100 is not 0.007.
const boundOf = (text) => Number((parseFloat(text) / (text.endsWith("%") ? 100 : 1)).toPrecision(15));

function selected({ search, where, significant, non_redundant: isNew, sort }) {
  const words = search.toLowerCase().split(",").map((word) => word.trim());
  const bounds = where.map((text) => text.split(">=")).map(([name, least]) => [name, boundOf(least)]);
  const matches = report.rules
    .filter((rule) => words.every((word) => spellings.get(rule).includes(word)))
    .filter((rule) => bounds.every(([name, least]) => rule[name] >= least))
    .filter((rule) => !(significant && rule.adjusted_p > significant) && !(isNew && rule.redundant));
  if (sort !== OVERVIEW) return matches.sort((one, other) => other[sort] - one[sort]);
  const seen = new Set();
  return matches.filter((rule) => !seen.has(setOf(rule)) && seen.add(setOf(rule)));
}

// As the daemon writes it: braces keep a spreadsheet from taking an item for a formula.
function asCsv(rules) {
  const measures = ["count", "antecedent_count", "consequent_count", "support", "confidence", "lift"];
  const quoted = (text) => (/[",]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const cell = (names) => `"{${names.map(quoted).join(", ").replaceAll('"', '""')}}"`;
  const lines = rules.map((rule) => [...SIDES.map((side) => cell(rule[side])), ...measures.map((name) => rule[name])]);
  return new Blob(["\ufeff", ...[[...SIDES, ...measures], ...lines].map((line) => `${line}\r\n`)], { type: "text/csv" });
}

document.body.className = "report";
document.title = byId("subject").textContent = report.title;
byId("explorer").hidden = false;
showFigures([
  { name: "Baskets", value: whole(report.baskets) },
  { name: "Rules", value: whole(report.total) },
  { name: "Least count", value: whole(report.min_count) },
]);
if (report.rules.length < report.total) {
  tell("notice", `This file holds the ${whole(report.rules.length)} rules with most leverage. To see others, filter them in the command.`);
}

new Explorer({
  rules(query) {
    const rules = selected(query);
    return { ...report, total: rules.length, rules: rules.slice(query.offset, query.offset + query.limit) };
  },
  csv: (query) => asCsv(selected(query)),
}).refresh();
