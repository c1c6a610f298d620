// The names that a catalogue gives to items, learnt from the daemon's answers.
"use strict";

const items = {
  names: new Map(),

  nameOf: (item) => items.names.get(item) ?? item,

  learn(rules) {
    for (const rule of rules) {
      for (const side of SIDES) rule[side].forEach((item, at) => this.names.set(item, namesOf(rule, side)[at]));
    }
  },

  // Updates and links carry only ids.
  async lookUp(ids) {
    await Promise.all([...new Set(ids)].filter((item) => !this.names.has(item)).map(async (item) => {
      if (await items.find(item, { isWhole: true })) this.names.set(item, this.nameOf(item));
    }));
  },

  // Looking beyond the frequent items makes the daemon count all pairs, so that is the second try.
  async find(search, { isWhole = false } = {}) {
    let found = await daemon.json("items", { search });
    if (found && isWhole && !wholeMatch(found.items, search)) found = await daemon.json("items", { search, rare: true });
    for (const { item, name } of found?.items ?? []) items.names.set(item, name);
    return found;
  },
};
