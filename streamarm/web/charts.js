// The three pictures.
"use strict";

const GRAPH_ITEMS = 20;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads some HTML in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const axis = (more) => ({ gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true, ...more });

function draw(id, traces, layout, onClick) {
  const chart = byId(id);
  Plotly.react(chart, traces, {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("quiet"), family: "system-ui, sans-serif", size: 11 },
    margin: { l: 8, r: 8, t: 12, b: 8 },
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
    ...layout,
  }, { displayModeBar: false, responsive: true });
  chart.removeAllListeners("plotly_click");
  if (onClick) chart.on("plotly_click", ({ points }) => onClick(points[0].pointIndex));
}

function drawScatter(rules, onChoose) {
  const marker = {
    size: rules.length > 200 ? 6 : 10,
    opacity: 0.85,
    color: rules.map((rule) => rule.lift),
    colorscale: [[0, "#3b82f6"], [0.5, "#b455d6"], [1, "#f97316"]],
    colorbar: { title: { text: "lift" }, thickness: 8, outlinewidth: 0 },
  };
  const trace = {
    mode: "markers",
    x: rules.map((rule) => rule.support),
    y: rules.map((rule) => rule.confidence),
    text: rules.map((rule) => `${plain(shortened(ruleText(rule), 60))}<br>lift ${ratio(rule.lift)}`),
    hoverinfo: "text",
    marker,
  };
  const isWide = Math.max(...trace.x) > 10 * Math.min(...trace.x);
  draw("scatter", [trace], {
    xaxis: axis({ title: { text: "support" }, tickformat: ".2~%", type: isWide ? "log" : "linear", dtick: isWide ? "D2" : null }),
    yaxis: axis({ title: { text: "confidence" }, tickformat: ".0%" }),
  }, (at) => onChoose(rules[at]));
}

// The items of the best rules, each with its partners and the highest lift to them.
function partnersIn(rules) {
  const partners = new Map();
  for (const rule of rules) {
    const [left, right] = [namesOf(rule, "antecedent"), namesOf(rule, "consequent")];
    if (new Set([...partners.keys(), ...left, ...right]).size > GRAPH_ITEMS) continue;
    for (const [one, other] of left.flatMap((a) => right.flatMap((b) => [[a, b], [b, a]]))) {
      if (!partners.has(one)) partners.set(one, new Map());
      partners.get(one).set(other, Math.max(partners.get(one).get(other) ?? 0, rule.lift));
    }
  }
  return partners;
}

// On a ring, with partners side by side: unlike a force layout, it holds still while counts change.
function drawGraph(rules, onChoose) {
  const partners = partnersIn(rules);
  const seen = new Set();
  const visit = (item) => seen.has(item) || (seen.add(item), [...partners.get(item).keys()].sort().forEach(visit));
  [...partners.keys()].sort().forEach(visit);
  const items = [...seen];
  const angles = items.map((_, at) => (2 * Math.PI * (at + 0.5)) / items.length);
  const [x, y] = [angles.map(Math.sin), angles.map(Math.cos)];
  const highest = Math.max(...[...partners.values()].flatMap((lifts) => [...lifts.values()]));
  const shapes = items.flatMap((item, a) => [...partners.get(item)].filter(([other]) => other > item).map(([other, lift]) => {
    const b = items.indexOf(other);
    const path = `M ${x[a]},${y[a]} Q ${(x[a] + x[b]) / 5},${(y[a] + y[b]) / 5} ${x[b]},${y[b]}`;
    return { type: "path", path, layer: "below", opacity: 0.5, line: { color: colour("accent"), width: 1 + (3 * lift) / highest } };
  }));
  const room = Math.floor(byId("graph").clientWidth / 24);
  const trace = {
    mode: "markers+text",
    x,
    y,
    text: items.map((item) => plain(shortened(item, room))),
    hovertext: items.map(plain),
    hoverinfo: "text",
    textposition: items.map((_, at) => `${y[at] > 0.97 ? "top" : y[at] < -0.97 ? "bottom" : "middle"} ${x[at] < 0 ? "left" : "right"}`),
    textfont: { color: colour("ink") },
    cliponaxis: false,
    marker: { color: colour("accent"), opacity: 1, line: { width: 0 }, size: items.map((item) => Math.min(7 + partners.get(item).size, 15)) },
  };
  const hidden = (reach) => ({ visible: false, fixedrange: true, range: [-reach, reach] });
  draw("graph", [trace], { shapes, xaxis: hidden(2.2), yaxis: hidden(1.15) }, (at) => onChoose(items[at]));
}

function drawHistory(points) {
  const x = points.map((point) => new Date(point.at));
  const line = (name, shade) => ({
    name,
    x,
    y: points.map((point) => point[name]),
    mode: points.length > 1 ? "lines" : "markers",
    line: { color: colour(shade), width: 2 },
  });
  draw("history", [line("confidence", "accent"), line("support", "good")], {
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    hovermode: "x",
    xaxis: axis({ type: "date", showgrid: false, nticks: 4, tickformat: "%H:%M:%S", visible: points.length > 1 }),
    yaxis: axis({ tickformat: ".0%", range: [0, 1.05], dtick: 0.5 }),
  });
}
