// Elements and wording. Names only ever become text nodes.
"use strict";

const SIDES = ["antecedent", "consequent"];

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What has not changed is left alone, so that it stays selected and a screen reader does not repeat it.
function fill(target, ...children) {
  const wanted = target.cloneNode(false);
  wanted.append(...children);
  if (wanted.isEqualNode(target)) return;
  const focused = [...target.querySelectorAll("button")].indexOf(document.activeElement);
  target.replaceChildren(...wanted.childNodes);
  target.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
}

// A button that changes the page's address. It carries the change as data, so an equal button does the same.
function link(changes, properties, ...children) {
  const button = element("button", { type: "button", ...properties }, ...children);
  button.dataset.go = JSON.stringify(changes);
  return button;
}

const quiet = (text, tag = "span") => element(tag, { className: "quiet" }, text);

function tell(id, text) {
  fill(byId(id), text);
  byId(id).hidden = !text;
}

function showFigures(figures) {
  fill(byId("health"), ...figures.map(({ name, value, note = "", isBad }) => element("div", {},
    element("dt", {}, name), element("dd", { className: isBad ? "bad" : "" }, value), element("dd", { className: "note" }, note))));
}

const whole = (number) => Math.round(number).toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const ratio = (number) => number.toFixed(number < 10 ? 2 : number < 100 ? 1 : 0);
const money = (amount) => (amount === null ? "–" : amount.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }));
const TWO_DIGITS = new Intl.NumberFormat("en", { style: "percent", minimumSignificantDigits: 2, maximumSignificantDigits: 2 });
// Only "always" may read as 100%.
const percent = (share) => (share >= 0.995 && share < 1 ? `${Math.floor(share * 1000) / 10}%` : share ? TWO_DIGITS.format(share) : "0%");

function clock(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...(isToday ? { second: "2-digit" } : { month: "short", day: "numeric" }) });
}

const namesOf = (rule, side) => rule[`${side}_names`] ?? rule[side];
const sideText = (rule, side) => namesOf(rule, side).join(" + ");
const ruleText = (rule) => `${sideText(rule, "antecedent")} → ${sideText(rule, "consequent")}`;
const itemsOf = (rule) => SIDES.flatMap((side) => rule[side]);
const setOf = (rule) => JSON.stringify(SIDES.flatMap((side) => rule[side].map((item, at) => [item, rule[`${side}_kinds`]?.[at]])).sort());
const oneForEachSet = (rules) => [...Map.groupBy(rules, setOf).values()].map(([first]) => first);
// As the daemon compares names: without letter case, and however many spaces there are.
const folded = (text) => text.toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("ß", "ss").trim().replace(/\s+/g, " ");
const keyOf = (rule) => JSON.stringify(SIDES.map((side) => [rule[side], rule[`${side}_kinds`]]));

// Isolated, so that a right-to-left name cannot turn the arrow round.
function ruleLabel(rule) {
  const side = (name, className) => element("bdi", { className }, sideText(rule, name));
  return element("span", {}, side("antecedent", ""), " → ", side("consequent", "then"));
}

function sentence(rule, { baskets, next_by: isOfSteps }) {
  const [left, right] = SIDES.map((side) => sideText(rule, side));
  const verdict = rule.lift > 1.05 ? `${ratio(rule.lift)} times as often` : rule.lift < 0.95 ? "less often than usual" : "about as often as usual";
  const claim = isOfSteps ? `visits with ${left} are followed by one with ${right}` : `baskets with ${left} also have ${right}`;
  return [
    `${percent(rule.confidence)} of ${claim}, against ${percent(rule.consequent_count / baskets)} of all ${isOfSteps ? "visits" : "baskets"}. That is ${verdict}.`,
    "recent_count" in rule && `It is in ${whole(rule.recent_count)} of the recent baskets, and in ${whole(rule.earlier_count)} of those before.`,
    Number.isFinite(rule.revenue) && `Together they brought in ${money(rule.revenue)}${Number.isFinite(rule.margin) ? `, at a margin of ${money(rule.margin)}` : ""}.`,
  ].filter(Boolean).join(" ");
}

function save(name, lines) {
  const file = lines instanceof Blob ? lines : new Blob(["\ufeff", ...lines.map((line) => `${line}\r\n`)], { type: "text/csv" });
  const anchor = element("a", { href: URL.createObjectURL(file), download: name });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

// A column says so too, since a file's name is soon lost.
function savePart(lines, note) {
  save("rules-partial.csv", lines.map((line, at) => `${line},${at ? `"${note}"` : "partial"}`));
}
