// What the pictures share, the scatter, and a rule's history.
"use strict";

// What fits between the margins of A4 and of Letter.
const PRINTED_WIDTH = 640;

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

const widthOf = (id) => (document.documentElement.matches(".printing") ? PRINTED_WIDTH : byId(id).clientWidth);

// A little room around some shares. Past 100% there is just enough to point at a mark, and none for a tick.
function rangeOf(shares) {
  const [low, high] = [Math.min(...shares, 1), Math.max(...shares, 0)];
  const room = (high - low) / 15 || high / 10 || 0.05;
  return [Math.max(Math.min(low, high) - room, 0), Math.min(high + room, 1 + Math.min(room / 8, 0.008))];
}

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
    ...(document.documentElement.matches(".printing") ? { width: PRINTED_WIDTH, height: chart.clientHeight } : { autosize: true }),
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
  const [low, high] = [Math.min(...trace.x), Math.max(...trace.x)];
  const isWide = low > 0 && high > 10 * low;
  const range = isWide ? [low / 1.2, Math.min(high * 1.2, 1)].map(Math.log10) : rangeOf(trace.x);
  draw("scatter", [trace], {
    xaxis: axis({ title: { text: "support" }, tickformat: ".2~%", type: isWide ? "log" : "linear", dtick: isWide ? "D2" : null, nticks: 6, range }),
    yaxis: axis({ title: { text: "confidence" }, tickformat: ".1~%", range: rangeOf(trace.y) }),
  }, (at) => onChoose(rules[at]));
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
