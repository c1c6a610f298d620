// The report's source: the rules that are inside the file.
"use strict";

const MINED = {
  strong: "Items that are bought together",
  substitutes: "Substitutes: items that are seldom bought together",
  emerging: "Emerging rules: commoner in the recent baskets than before",
  fading: "Fading rules: rarer in the recent baskets than before",
  repeats: "Repeats: what is bought again on the next visit",
};
// The settings that change what a figure means.
const MEANINGS = {
  sample: (size) => `Approximate: the counts are those of a sample of ${counted(size, "basket")}.`,
  filter: (values) => `Only baskets with ${Object.entries(values).map(([name, some]) => `${name} ${some.join(" or ")}`).join(", and ")}.`,
  member: (value) => `Only the baskets of ${value}.`,
  group_by: (name) => `A basket here is all that one ${name} bought${report.settings.period ? ` in ${report.settings.period}` : ""}.`,
  next_by: (name) => `Rules lead from one basket of a ${name} to the next.`,
  window: (size) => (size === "all" ? "" : `Only the last ${size}${Number(size) ? " baskets" : ""}.`),
};

const names = new Map(report.rules.flatMap((rule) => SIDES.flatMap((side) => rule[side].map((item, at) => [item, namesOf(rule, side)[at]]))));
const spellings = new Map([...names].map(([item, name]) => [item, `${folded(item)}\n${folded(name)}`]));

// Rounded, as 0.7 / 100 is not 0.007.
const boundOf = (text) => Number((parseFloat(text) / (text.endsWith("%") ? 100 : 1)).toPrecision(15));

function meets(condition) {
  const [name, bound] = condition.split(/[<>]=/);
  return name === "length" ? (rule) => itemsOf(rule).length <= bound : (rule) => rule[name] >= boundOf(bound);
}

// The places of the rules that pass, in the query's order.
function selected({ search = "", where, significant, non_redundant: isNew, sort, ...sides }) {
  const tests = [
    ...search.split(",").map(folded).map((words) => (rule) => itemsOf(rule).some((item) => spellings.get(item).includes(words))),
    ...SIDES.map((side) => (rule) => sides[side].every((item) => rule[side].includes(item))),
    ...where.map(meets),
    (rule) => !(significant && rule.adjusted_p > significant) && !(isNew && rule.redundant),
  ];
  const order = Object.hasOwn(report.orders, sort) ? report.orders[sort] : [...report.rules.keys()];
  return order.filter((at) => tests.every((passes) => passes(report.rules[at])));
}

function asFlags([name, value]) {
  const flag = `--${name.replaceAll("_", "-")}`;
  const values = value.constructor === Object ? Object.entries(value).map((pair) => pair.join("=")) : [value].flat();
  return value === true ? flag : values.map((each) => `${flag} ${each}`).join(" ");
}

function showAbout() {
  const { settings, notes, rules, total } = report;
  const meanings = Object.keys(MEANINGS).filter((name) => name in settings).map((name) => MEANINGS[name](settings[name]));
  const flags = Object.entries(settings).filter(([name]) => name !== "member").map(asFlags).join(" ");
  fill(byId("about-title"), report.next_by && report.show === "strong" ? "What is bought on the next visit" : MINED[report.show]);
  tell("about-settings", meanings.join(" "));
  fill(byId("about-notes"), ...[...(flags ? [`settings: ${flags}`] : []), ...notes].map((note) => element("li", {}, note)));
  showFigures([
    { name: report.next_by ? "Steps" : "Baskets", value: whole(report.baskets), note: "sample" in settings ? "sampled" : "" },
    { name: "Rules", value: whole(total) },
    { name: "Least count", value: whole(report.min_count) },
    ...(report.min_confidence && report.show !== "substitutes" ? [{ name: "Least confidence", value: percent(report.min_confidence) }] : []),
  ]);
  if (rules.length < total) {
    tell("notice", `This file holds the ${whole(rules.length)} rules that are best by confidence, lift, count or leverage, and so does its export. To see others, filter them in the command.`);
  }
}

document.body.className = "report";
document.title = byId("subject").textContent = report.title;
byId("explorer").hidden = byId("about").hidden = false;
byId("filters").non_redundant.parentElement.hidden = !report.rules.some((rule) => "redundant" in rule);
showAbout();

new Explorer({
  show: report.show === "strong" ? "" : report.show,
  sort: report.sort,
  nameOf: (item) => names.get(item) ?? item,
  hasPairs: () => report.has_pairs,

  rules(query) {
    const matches = selected(query).map((at) => report.rules[at]);
    const rules = query.sort === OVERVIEW ? oneForEachSet(matches) : matches;
    const unknown = Object.fromEntries(itemsOf(query).filter((item) => !names.has(item)).map((item) => [item, null]));
    return { ...report, unknown, total: rules.length, rules: rules.slice(query.offset, query.offset + query.limit) };
  },

  find(text) {
    const items = [...names].filter(([item]) => spellings.get(item).includes(folded(text))).map(([item, name]) => ({ item, name }));
    return { items: [...new Set([wholeMatch(items, text) ?? [], items].flat())].slice(0, 20) };
  },

  save(query) {
    const lines = [0, ...selected(query).map((at) => at + 1)].map((at) => report.csv[at]);
    if (report.rules.length < report.total) savePart(lines, `from ${whole(report.rules.length)} of ${whole(report.total)} rules`);
    else save("rules.csv", lines);
  },
}).refresh();
