// Why the table is empty, and the ways out.
"use strict";

const FILTERS = {
  search: (text) => `the search for “${text}”`,
  antecedent: () => "“If bought”",
  consequent: () => "“Leads to”",
  support: (least) => `support ≥ ${least}%`,
  confidence: (least) => `confidence ≥ ${least}%`,
  lift: (least) => `lift ≥ ${least}`,
  significant: () => "“Significant”",
  non_redundant: () => "“Not redundant”",
};
const NONE_TO_SHOW = {
  substitutes: "No two common products are bought together much less often than chance would have it.",
  emerging: "No rule is clearly commoner in the recent baskets than before.",
  fading: "No rule is clearly rarer in the recent baskets than before.",
  repeats: "Nothing is bought again on the next visit often enough.",
};

// `totalWithout(names)` counts the rules with those filters off.
async function whyEmpty(answer, { show }, source, totalWithout) {
  const used = Object.keys(FILTERS).filter(place.isOn);
  const all = used.length && await totalWithout(used);
  if (!all) return { reason: whyNone(answer, show, source), ways: place.get("show") ? [link({ show: "" }, {}, "Show the strong rules")] : [] };
  const totals = await Promise.all(used.map((name) => (used.length > 1 ? totalWithout([name]) : all)));
  const drop = (names, text, total) => link(Object.fromEntries(names.map((name) => [name, ""])), {}, `${text} (${counted(total, "rule")})`);
  const described = used.map((name) => FILTERS[name](place.get(name)));
  const absent = Object.entries(answer.unknown ?? {}).map(([item, meant]) => (
    `“${source.nameOf(item)}” is in no rule: it is unknown, or in fewer than ${counted(answer.min_count, "basket")}.${meant ? ` Did you mean “${source.nameOf(meant)}”?` : ""}`));
  return {
    reason: absent.join(" ") || `No rule passes ${described.join(" and ")}.`,
    ways: [
      ...used.flatMap((name, at) => (totals[at] ? [drop([name], `Drop ${described[at]}`, totals[at])] : [])),
      ...(used.length > 1 ? [drop(used, "Drop all filters", all)] : []),
    ],
  };
}

function whyNone({ min_count: count, min_confidence: confidence, thresholds }, show, source) {
  if (show in NONE_TO_SHOW) return NONE_TO_SHOW[show];
  if (thresholds) return "Nothing stands out from chance on enough baskets. More baskets may change that; to see weaker rules, set --min-count.";
  if (source.hasPairs()) return `Items are bought together often enough, but no rule reaches a confidence of ${percent(confidence)}. Lower --min-confidence.`;
  return `No two items share enough baskets. A rule needs ${counted(count, "basket")} with all its items: it takes more baskets, or a lower --min-count or --min-support.`;
}
