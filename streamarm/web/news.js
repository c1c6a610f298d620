// Rules that came and went, newest first.
"use strict";

const NEWS_KEPT = 60;
const NEWS_PER_LIST = 6;

class News {
  constructor() {
    this.entries = [];
    this.connection = new AbortController();
  }

  // A new connection resumes after the last update, so nothing is missed over a restart.
  async follow() {
    this.connection = new AbortController();
    for await (const update of daemon.news(this.lastId, this.connection)) {
      if (!update.previous_id) await this.startOver();
      else if (update.version > this.startVersion) await this.add(update);
      this.lastId = update.id;
    }
  }

  // What went before we listened is not known, but each rule knows when it came.
  async startOver() {
    const newest = await daemon.json("rules", { sort: "since", limit: 2 * NEWS_PER_LIST });
    items.learn(newest?.rules ?? []);
    this.startVersion = newest?.version ?? 0;
    this.entries = (newest?.rules ?? []).map((rule) => ({ list: "added", rule, at: rule.since * 1000 }));
  }

  async add(update) {
    const entries = ["added", "removed"].flatMap((list) => {
      const rules = update[list].slice(0, NEWS_PER_LIST);
      const more = update[`${list}_total`] - rules.length;
      return [...rules.map((rule) => ({ rule })), ...(more ? [{ more }] : [])].map((entry) => ({ ...entry, list, at: update.at }));
    });
    await items.lookUp(entries.flatMap(({ rule }) => (rule ? SIDES.flatMap((side) => rule[side]) : [])));
    this.entries = [...entries, ...this.entries].slice(0, NEWS_KEPT);
  }

  draw() {
    const lines = this.entries.map(({ list, rule, more, at }) => {
      const [sign, className, word] = list === "added" ? ["+", "good", "came"] : ["−", "bad", "went"];
      const what = rule
        ? ruleLabel(Object.fromEntries(SIDES.map((side) => [side, rule[side].map(items.nameOf)])))
        : element("span", { className: "quiet" }, `and ${whole(more)} more`);
      return element("li", { className: list }, element("b", { className, role: "img", ariaLabel: word }, sign), what, element("time", {}, clock(at)));
    });
    const hint = this.lastId ? "Rules that appear or drop out will show here." : "Connecting…";
    fill(byId("news"), ...(lines.length ? lines : [element("li", { className: "quiet" }, hint)]));
  }
}
