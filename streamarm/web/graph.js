// The items of the best rules, joined by the lift of each pair itself.
"use strict";

const GRAPH_ITEMS = 20;
const GRAPH_LINES = 32;
const LABEL_LINES = 3;
// A pair closer to chance than this is in a longer rule only through its other items.
const LEAST_LIFT = 1.1;

function partnersIn({ rules, pairs = [] }, isApart) {
  const lifts = new Map(pairs.map(([left, right, lift]) => [JSON.stringify([left, right]), lift]));
  const [partners, names] = [new Map(), new Map()];
  let lines = 0;
  for (const rule of rules.toSorted((one, other) => itemsOf(one).length - itemsOf(other).length)) {
    for (const side of SIDES) rule[side].forEach((item, at) => names.set(item, namesOf(rule, side)[at]));
    for (const pair of rule.antecedent.flatMap((one) => rule.consequent.map((other) => [one, other]))) {
      const lift = itemsOf(rule).length === 2 ? rule.lift : lifts.get(JSON.stringify(pair));
      const isTooMuch = lines === GRAPH_LINES || new Set([...partners.keys(), ...pair]).size > GRAPH_ITEMS;
      if (isTooMuch || pair[0] === pair[1] || partners.get(pair[0])?.has(pair[1]) || !(isApart || lift >= LEAST_LIFT)) continue;
      lines += 1;
      for (const [one, other] of [pair, pair.toReversed()]) partners.set(one, (partners.get(one) ?? new Map()).set(other, lift));
    }
  }
  return { partners, names };
}

// If even that is too long its middle goes, since products of one range differ at their ends.
function wrapped(name, room) {
  const lines = name.trim().replace(/\s+/g, " ").match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S{1,${room}}`, "gu")) ?? [];
  const kept = lines.length > LABEL_LINES ? [`${lines[0]}…`, ...lines.slice(1 - LABEL_LINES)] : lines;
  return kept.map((line) => plain(line.trim())).join("<br>");
}

// Down one side of an oval and up the other, with partners side by side: unlike a force layout, it holds still while counts change.
function drawGraph(answer, isApart, onChoose) {
  const { partners, names } = partnersIn(answer, isApart);
  const seen = new Set();
  const visit = (item) => seen.has(item) || (seen.add(item), [...partners.get(item).keys()].sort().forEach(visit));
  [...partners.keys()].sort().forEach(visit);
  const ring = [...seen];
  const half = Math.ceil(ring.length / 2);
  const y = ring.map((_, at) => 1 - (2 * (at < half ? at : 2 * half - 1 - at) + 1) / half);
  const x = y.map((height, at) => (at < half ? 1 : -1) * Math.sqrt(1 - 0.6 * height ** 2));
  const highest = Math.max(...[...partners.values()].flatMap((lifts) => [...lifts.values()]));
  const accent = colour("accent");
  const shapes = ring.flatMap((item, a) => [...partners.get(item)].filter(([other]) => other > item).map(([other, lift]) => {
    const b = ring.indexOf(other);
    const path = `M ${x[a]},${y[a]} Q ${(x[a] + x[b]) / 5},${(y[a] + y[b]) / 2.2} ${x[b]},${y[b]}`;
    return { type: "path", path, layer: "below", opacity: 0.5, line: { color: accent, width: 1 + 3 * (isApart ? 1 - lift : lift / highest) } };
  }));
  const partnersOf = (item) => [...partners.get(item)].slice(0, 6).map(([other, lift]) => `${plain(shortened(names.get(other), 40))}: lift ${ratio(lift)}`);
  const width = widthOf("graph");
  const labelWidth = Math.min(0.37 * width, 190);
  const trace = {
    mode: "markers+text",
    x,
    y,
    text: ring.map((item) => wrapped(names.get(item), Math.max(Math.floor(labelWidth / 7.4), 8))),
    hovertext: ring.map((item) => [plain(names.get(item)), ...partnersOf(item)].join("<br>")),
    hoverinfo: "text",
    textposition: x.map((side) => (side < 0 ? "middle left" : "middle right")),
    textfont: { color: colour("ink"), size: 10.5 },
    cliponaxis: false,
    marker: { color: accent, opacity: 1, line: { width: 0 }, size: ring.map((item) => Math.min(7 + partners.get(item).size, 15)) },
  };
  const hidden = (reach) => ({ visible: false, fixedrange: true, range: [-reach, reach] });
  draw("graph", [trace], { shapes, xaxis: hidden(width / (width - 2 * labelWidth)), yaxis: hidden(1) }, (at) => onChoose(names.get(ring[at])));
}
