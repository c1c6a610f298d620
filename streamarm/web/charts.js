// The three pictures.
"use strict";

const GRAPH_ITEMS = 20;
const GRAPH_LINES = 32;

// Only an element can say which side of light-dark() holds.
function colour(name) {
  const probe = document.body.appendChild(element("i", { hidden: true, style: `color: var(--${name})` }));
  const found = getComputedStyle(probe).color;
  probe.remove();
  return found;
}

// Plotly reads some HTML in its labels.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const axis = (more) => ({ gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true, ticklabelstandoff: 4, ...more });

function draw(id, traces, layout, onClick) {
  const chart = byId(id);
  Plotly.react(chart, traces, {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("quiet"), family: "system-ui, sans-serif", size: 11 },
    margin: { l: 8, r: 8, t: 12, b: 8 },
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("ink") } },
    dragmode: false,
    ...layout,
  }, { displayModeBar: false, responsive: true });
  chart.removeAllListeners("plotly_click");
  if (onClick) chart.on("plotly_click", ({ points }) => onClick(points[0].pointIndex));
}

function drawScatter(found, onChoose) {
  // The highest lifts go on top.
  const rules = found.toSorted((one, other) => one.lift - other.lift);
  const marker = {
    size: rules.length > 200 ? 6 : 8,
    opacity: 0.85,
    color: rules.map((rule) => rule.lift),
    colorscale: [[0, "#3b82f6"], [0.5, "#b455d6"], [1, "#f97316"]],
    colorbar: { title: { text: "lift" }, thickness: 8, outlinewidth: 0 },
  };
  const trace = {
    mode: "markers",
    cliponaxis: false,
    x: rules.map((rule) => rule.support),
    y: rules.map((rule) => rule.confidence),
    text: rules.map((rule) => `${plain(shortened(ruleText(rule), 60))}<br>lift ${ratio(rule.lift)}`),
    hoverinfo: "text",
    marker,
  };
  const isWide = Math.max(...trace.x) > 10 * Math.min(...trace.x);
  draw("scatter", [trace], {
    xaxis: axis({ title: { text: "support" }, tickformat: ".2~%", type: isWide ? "log" : "linear", dtick: isWide ? "D2" : null, nticks: 6 }),
    yaxis: axis({ title: { text: "confidence" }, tickformat: ".1~%" }),
  }, (at) => onChoose(rules[at]));
}

// The items of the best rules, each with its partners and the lift to them. A longer rule adds lines only where no
// shorter one joins its sides: milk + gin → tonic says nothing about milk.
function partnersIn(rules) {
  const [partners, lengthOf] = [new Map(), (rule) => rule.antecedent.length + rule.consequent.length];
  let lines = 0;
  for (const rule of rules.toSorted((one, other) => lengthOf(one) - lengthOf(other))) {
    const [left, right] = SIDES.map((side) => namesOf(rule, side));
    const pairs = left.flatMap((one) => right.map((other) => [one, other]));
    const isTooMuch = lines + pairs.length > GRAPH_LINES || new Set([...partners.keys(), ...left, ...right]).size > GRAPH_ITEMS;
    if (isTooMuch || pairs.some(([one, other]) => partners.get(one)?.has(other))) continue;
    lines += pairs.length;
    for (const [one, other] of pairs.flatMap((pair) => [pair, pair.toReversed()])) {
      partners.set(one, (partners.get(one) ?? new Map()).set(other, rule.lift));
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
  const ring = [...seen];
  const angles = ring.map((_, at) => (2 * Math.PI * (at + 0.5)) / ring.length);
  const [x, y] = [angles.map(Math.sin), angles.map(Math.cos)];
  const highest = Math.max(...[...partners.values()].flatMap((lifts) => [...lifts.values()]));
  const accent = colour("accent");
  const shapes = ring.flatMap((item, a) => [...partners.get(item)].filter(([other]) => other > item).map(([other, lift]) => {
    const b = ring.indexOf(other);
    const path = `M ${x[a]},${y[a]} Q ${(x[a] + x[b]) / 5},${(y[a] + y[b]) / 5} ${x[b]},${y[b]}`;
    return { type: "path", path, layer: "below", opacity: 0.5, line: { color: accent, width: 1 + (3 * lift) / (highest || 1) } };
  }));
  const room = Math.floor(byId("graph").clientWidth / 25);
  const trace = {
    mode: "markers+text",
    x,
    y,
    text: ring.map((item) => plain(shortened(item, room))),
    hovertext: ring.map(plain),
    hoverinfo: "text",
    textposition: ring.map((_, at) => `${y[at] > 0.97 ? "top" : y[at] < -0.97 ? "bottom" : "middle"} ${x[at] < 0 ? "left" : "right"}`),
    textfont: { color: colour("ink") },
    cliponaxis: false,
    marker: { color: accent, opacity: 1, line: { width: 0 }, size: ring.map((item) => Math.min(7 + partners.get(item).size, 15)) },
  };
  const hidden = (reach) => ({ visible: false, fixedrange: true, range: [-reach, reach] });
  draw("graph", [trace], { shapes, xaxis: hidden(2.2), yaxis: hidden(1.15) }, (at) => onChoose(ring[at]));
}

// Support is far smaller than confidence, so each has its own axis, in its colour.
function drawHistory(points) {
  const x = points.map((point) => new Date(point.at));
  const line = (name, shade, yaxis) => ({
    name,
    x,
    y: points.map((point) => point[name]),
    yaxis,
    mode: points.filter((point) => point.count).length > 3 ? "lines" : "lines+markers",
    line: { color: colour(shade), width: 2, shape: "hv" },
    marker: { size: yaxis === "y" ? 8 : 5 },
    hovertemplate: "%{y:.2~%}",
  });
  const share = (shade, top, more) => axis({ tickformat: ".2~p", tickfont: { color: colour(shade) }, range: [0, top * 1.08], tickvals: [0, top / 2, top], ...more });
  const topSupport = Math.min(Number((2 * Math.max(...points.map((point) => point.support))).toPrecision(1)) || 1, 1);
  draw("history", [line("confidence", "accent", "y"), line("support", "good", "y2")], {
    showlegend: true,
    legend: { orientation: "h", x: 0.5, xanchor: "center", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    hovermode: "x unified",
    xaxis: axis({ type: "date", showgrid: false, nticks: 4, tickformat: x.at(-1) - x[0] > 86_400_000 ? "%e %b %H:%M" : "%H:%M:%S", visible: points.length > 1 }),
    yaxis: share("accent", 1),
    yaxis2: share("good", topSupport, { overlaying: "y", side: "right", showgrid: false }),
  });
}
