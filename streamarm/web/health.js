// Whether the rules are fresh and right.
"use strict";

const RATE_READINGS = 6;

let readings = [];

// A member's place in the log is that of the whole chain.
function eventsPerSecond({ view, log, ...status }) {
  const position = view.includes("/") ? status.arrivals ?? 0 : status.position;
  const comparable = readings.filter((reading) => reading.view === view && reading.log === log);
  readings = [...comparable, { view, log, position, seconds: performance.now() / 1000 }].slice(-RATE_READINGS);
  const [then, now] = [readings[0], readings.at(-1)];
  return now.seconds > then.seconds ? whole(Math.max(now.position - then.position, 0) / (now.seconds - then.seconds)) : "–";
}

function showHealth(status) {
  const { last_full_pass: pass, has_miner: hasMiner, limited: isLimited, window: { size } } = status;
  const behind = status.lag + status.stream_backlog + status.kafka_lag;
  showFigures([
    { name: status.next_by ? "Steps" : "Baskets", value: whole(status.baskets), note: size === "all" ? "all so far" : `window ${Number(size) ? whole(size) : size}` },
    { name: "Rate", value: eventsPerSecond(status), note: status.view.includes("/") ? "baskets a second" : "events a second" },
    { name: "Lag", value: hasMiner ? whole(behind) : "no miner", note: hasMiner ? "events behind" : `${whole(behind)} behind`, isBad: !hasMiner },
    { name: "Version", value: whole(status.version), note: clock(status.at) },
    { name: "Last full pass", value: !pass ? "none yet" : pass.mismatches ? "repaired" : "agreed", note: pass ? clock(pass.at) : "", isBad: pass?.mismatches },
    { name: "Budget", value: isLimited ? "limited" : "within", note: `count ≥ ${whole(status.min_count)}${status.thresholds ? ", auto" : ""}`, isBad: isLimited },
  ]);
}

function noticeOf(status) {
  const common = status.in_nearly_every_basket.map(items.nameOf).join(", ");
  if (status.failure) return `This view has failed, so its rules are old: ${status.failure}.`;
  if (status.limited) return `Over budget: these rules are exact for up to ${status.max_length} items and at least ${counted(status.min_count, "basket")}.`;
  if (status.currencies?.length > 1) return `There is no revenue, as the baskets are in ${status.currencies.join(" and ")}.`;
  return common && `Nearly every basket has ${common}, so anything seems to lead to that. Consider --exclude.`;
}
