// The table of rules.
"use strict";

const PAGE_ROWS = 12;
const NEW_FOR_SECONDS = 3600;

function headingOf({ show }, { next_by: isOfSteps }) {
  const then = { substitutes: "seldom", emerging: "also, more of late", fading: "also, less of late", repeats: "again next visit" };
  return `If bought → then ${then[show] ?? (isOfSteps ? "next visit" : "also")}`;
}

// Rules that have been there from the start are not news, however young the view is.
function newSince({ rules, at }) {
  return Math.max(Math.min(...rules.map((rule) => rule.since ?? Infinity)), Date.parse(at) / 1000 - NEW_FOR_SECONDS);
}

// Rows are reused, so that a new version does not swallow a click that is under way.
function drawRows(rules, { chosen, since, onChoose }) {
  const body = byId("rows");
  const focusedKey = document.activeElement.closest("#rows tr")?.dataset.key;
  const hasMoney = rules.some((rule) => Number.isFinite(rule.revenue));
  while (body.rows.length > rules.length) body.lastChild.remove();
  rules.forEach((rule, at) => {
    const row = body.rows[at] ?? body.appendChild(element("tr", {}, element("td", {}, element("button", {}), element("mark", {}))));
    const figures = [whole(rule.count), percent(rule.support), percent(rule.confidence), ratio(rule.lift), ...(hasMoney ? [money(rule.revenue)] : [])];
    while (row.cells.length > figures.length + 1) row.lastChild.remove();
    figures.forEach((text, column) => fill(row.cells[column + 1] ?? row.insertCell(), text));
    fill(row.querySelector("button"), ruleLabel(rule));
    fill(row.querySelector("mark"), rule.since > since ? "new" : "");
    row.onclick = () => onChoose(rule);
    row.dataset.key = keyOf(rule);
    row.ariaCurrent = keyOf(rule) === keyOf(chosen ?? rules[0]) ? "true" : null;
  });
  byId("table").classList.toggle("priced", hasMoney);
  [...body.rows].find((row) => row.dataset.key === focusedKey)?.querySelector("button").focus({ preventScroll: true });
}

// The buttons are never truly disabled, which would drop the focus.
function drawPages(first, shown, total) {
  fill(byId("total"), whole(total));
  fill(byId("range"), `${whole(first + 1)}–${whole(first + shown)} of ${whole(total)}`);
  byId("previous").ariaDisabled = String(!first);
  byId("next").ariaDisabled = String(first + shown >= total);
  byId("pages").hidden = total <= PAGE_ROWS;
}
