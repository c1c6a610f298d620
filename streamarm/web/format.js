// Elements and wording. Names only ever become text nodes.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const whole = (number) => Math.round(number).toLocaleString("en");
const percent = (share) => `${(share * 100).toFixed(share < 0.01 ? 2 : share < 0.1 ? 1 : 0)}%`;
const ratio = (number) => number.toFixed(number < 10 ? 2 : number < 100 ? 1 : 0);
const clock = (time) => new Date(time).toLocaleTimeString([], { hour12: false });

const namesOf = (rule, side) => rule[`${side}_names`] ?? rule[side];
const sideText = (rule, side) => namesOf(rule, side).join(" + ");
const ruleText = (rule) => `${sideText(rule, "antecedent")} → ${sideText(rule, "consequent")}`;
const keyOf = (rule) => JSON.stringify([rule.antecedent, rule.consequent]);

function ruleLabel(rule) {
  const then = element("span", { className: "then" }, sideText(rule, "consequent"));
  return element("span", {}, `${sideText(rule, "antecedent")} → `, then);
}

function sentence(rule, baskets) {
  const [left, right] = [sideText(rule, "antecedent"), sideText(rule, "consequent")];
  const usual = `the ${percent(rule.consequent_count / baskets)} of all baskets`;
  const verdict = rule.lift > 1.05 ? `${ratio(rule.lift)} times` : rule.lift < 0.95 ? "less than" : "no different from";
  return `${percent(rule.confidence)} of baskets with ${left} also have ${right}. That is ${verdict} ${usual}.`;
}
