// Rules that came and went, newest first, and each set of items once.
"use strict";

const NEWS_KEPT = 60;
const NEWS_PER_LIST = 6;

const isLong = ({ rule }) => itemsOf(rule).length > 2;

class News {
  constructor() {
    this.entries = [];
  }

  // A browser has six connections to a host for all its tabs, so the stream is read only until it has caught up.
  async catchUp({ id, log, version }) {
    if (!this.lastId) return this.startOver();
    if (id === this.lastId || (log === this.log && version < this.version)) return;
    for await (const update of daemon.news(this.lastId)) {
      if (!update.previous_id) return this.startOver();
      this.add(update);
      Object.assign(this, { lastId: update.id, version: update.version });
      if (update.version >= version) break;
    }
    await items.lookUp(this.entries.flatMap(({ rule }) => itemsOf(rule)));
  }

  // What went while we did not listen is not known, but each rule knows when it came.
  async startOver() {
    const newest = await daemon.json("rules", { sort: "since", limit: 200 });
    if (!newest) return;
    items.learn(newest.rules);
    this.entries = [];
    this.take(newest.rules.map((rule) => ({ list: "added", rule, at: rule.since * 1000 })), 2 * NEWS_PER_LIST);
    this.entries.sort((one, other) => other.at - one.at);
    Object.assign(this, { lastId: newest.id, log: newest.log, version: newest.version });
  }

  add(update) {
    for (const list of ["removed", "added"]) {
      const [first] = this.take(update[list].map((rule) => ({ list, rule, at: update.at })), NEWS_PER_LIST);
      if (first) first.more = update[`${list}_total`] - update[list].length;
    }
  }

  // A longer rule is no news beside a pair of its items, nor if it goes again while it is still listed.
  take(entries, most) {
    const taken = [];
    const ranked = entries.toSorted((one, other) => isLong(one) - isLong(other) || other.rule.confidence - one.rule.confidence);
    for (const [set, group] of Map.groupBy(ranked, ({ rule }) => setOf(rule))) {
      const [entry] = group;
      const known = this.entries.find(({ rule }) => setOf(rule) === set);
      const isAboutKnown = known && group.some(({ rule }) => keyOf(rule) === keyOf(known.rule));
      if (known && (known.list === entry.list || (known.list === "added" && !isAboutKnown))) continue;
      this.entries = this.entries.filter((other) => other !== known);
      const covers = ({ rule }) => itemsOf(rule).every((item) => itemsOf(entry.rule).includes(item));
      if (taken.length < most && !(isLong(entry) && (known || [...taken, ...this.entries].some(covers)))) taken.push(entry);
    }
    const all = [...taken, ...this.entries];
    const kept = new Set(all.toSorted((one, other) => isLong(one) - isLong(other)).filter((entry, at) => at < (isLong(entry) ? 2 * NEWS_PER_LIST : NEWS_KEPT)));
    this.entries = all.filter((entry) => kept.has(entry));
    return taken;
  }

  draw() {
    const lines = this.entries.map(({ list, rule, more, at }) => {
      const [sign, className, word] = list === "added" ? ["+", "good", "came"] : ["−", "bad", "went"];
      const named = Object.fromEntries(SIDES.map((side) => [side, rule[side].map(items.nameOf)]));
      const what = element("span", {}, ruleLabel(named), more ? quiet(` and ${whole(more)} more`) : "");
      return element("li", { className: list }, element("b", { className, role: "img", ariaLabel: word }, sign), what, element("time", {}, clock(at)));
    });
    fill(byId("news"), ...(lines.length ? lines : [quiet(this.lastId ? "Rules that appear or drop out will show here." : "Connecting…", "li")]));
  }
}
