// The names that a catalogue gives to items, learnt from the daemon's answers.
"use strict";

const items = {
  names: new Map(),
  hasCatalogue: false,

  nameOf: (item) => items.names.get(item) ?? item,

  learn(rules) {
    this.hasCatalogue ||= Boolean(rules[0]?.antecedent_names);
    for (const rule of rules) {
      for (const side of SIDES) rule[side].forEach((item, at) => this.names.set(item, namesOf(rule, side)[at]));
    }
  },

  // Updates and links carry only ids.
  async lookUp(ids) {
    const unknown = this.hasCatalogue ? [...new Set(ids)].filter((item) => !this.names.has(item)) : [];
    await Promise.all(unknown.map(async (item) => {
      const answer = await daemon.json("itemsets", { item, limit: 1 });
      const [found] = answer?.itemsets ?? [];
      if (answer) this.names.set(item, found?.item_names[found.items.indexOf(item)] ?? item);
    }));
  },

  async like(typed) {
    this.learn((await daemon.json("rules", { search: typed, sort: "count", limit: 100 }))?.rules ?? []);
    return [...this.names].filter((pair) => pair.some((text) => text.toLowerCase().includes(typed.toLowerCase())));
  },
};
