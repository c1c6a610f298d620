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
  if (!wanted.isEqualNode(target)) target.replaceChildren(...wanted.childNodes);
}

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
const keyOf = (rule) => JSON.stringify(SIDES.map((side) => [rule[side], rule[`${side}_kinds`]]));

// Isolated, so that a right-to-left name cannot turn the arrow round.
function ruleLabel(rule) {
  const side = (name, className) => element("bdi", { className }, sideText(rule, name));
  return element("span", {}, side("antecedent", ""), " → ", side("consequent", "then"));
}

function sentence(rule, baskets) {
  const verdict = rule.lift > 1.05 ? `${ratio(rule.lift)} times as often` : rule.lift < 0.95 ? "less often than usual" : "about as often as usual";
  return `${percent(rule.confidence)} of baskets with ${sideText(rule, "antecedent")} also have ${sideText(rule, "consequent")}, `
    + `against ${percent(rule.consequent_count / baskets)} of all baskets. That is ${verdict}.`;
}
