// The table, its filters and the pictures. A source answers `rules(query)` and `csv(query)`, and perhaps `follow(rule)`.
"use strict";

const PAGE_ROWS = 12;
const PLOTTED = 600;
const TYPING_MS = 120;

const OVERVIEW = "overview";

// All state that is worth a link lives in the URL, where there is one: a notebook's frame has none.
const place = {
  parameters: new URLSearchParams(location.search),
  get: (name) => place.parameters.get(name) ?? "",
  all: (name) => place.parameters.getAll(name),
  set(changes) {
    const { parameters } = place;
    for (const [name, value] of Object.entries(changes)) {
      parameters.delete(name);
      for (const each of [value].flat().filter(Boolean)) parameters.append(name, each);
    }
    if (location.protocol !== "about:") history.replaceState(null, "", parameters.size ? `?${parameters}` : location.pathname);
  },
};

class Explorer {
  constructor(source) {
    this.source = source;
    this.turn = 0;
    const filters = byId("filters");
    const valueKey = (field) => (field.type === "checkbox" ? "checked" : "value");
    for (const field of filters.elements) field[valueKey(field)] = place.get(field.name);
    filters.oninput = ({ target }) => this.filter({ [target.name]: target[valueKey(target)] });
    filters.onsubmit = (event) => event.preventDefault();
    for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => this.change({ sort: button.dataset.sort });
    byId("previous").onclick = () => this.change({ page: this.page - 1 });
    byId("next").onclick = () => this.change({ page: this.page + 1 });
    byId("export").onclick = () => this.download();
    document.onkeydown = (event) => {
      if (event.key !== "/" || event.target.matches("input, select")) return;
      event.preventDefault();
      filters.search.focus();
    };
    this.followTheme();
  }

  followTheme() {
    const [system, root] = [matchMedia("(prefers-color-scheme: dark)"), document.documentElement];
    const paint = () => {
      root.dataset.theme = place.get("theme") || (system.matches ? "dark" : "light");
      if (this.shown) this.draw();
    };
    byId("theme").onclick = () => {
      place.set({ theme: root.dataset.theme === "dark" ? "light" : "dark" });
      paint();
    };
    system.onchange = paint;
    paint();
  }

  get page() {
    return Math.max(parseInt(place.get("page"), 10) || 0, 0);
  }

  get query() {
    const least = (name, unit) => (parseFloat(place.get(name)) > 0 ? [`${name}>=${parseFloat(place.get(name))}${unit}`] : []);
    return {
      search: place.get("search"),
      where: [...least("support", "%"), ...least("confidence", "%"), ...least("lift", "")],
      significant: place.get("significant") && 0.05,
      non_redundant: Boolean(place.get("non_redundant")),
      show: place.get("show"),
      sort: place.get("sort") || (place.get("show") ? "" : OVERVIEW),
    };
  }

  filter(changes) {
    this.chosen = null;
    this.change(changes, TYPING_MS);
  }

  change(changes, delay = 0) {
    place.set({ page: 0, ...changes });
    this.abandon();
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => this.refresh(), delay);
  }

  // Answers that are on their way will not be drawn.
  abandon() {
    this.turn += 1;
  }

  async refresh() {
    const [turn, query, first] = [++this.turn, this.query, this.page * PAGE_ROWS];
    const best = await this.source.rules({ ...query, limit: PLOTTED, offset: 0 });
    const shown = best && (first + PAGE_ROWS <= PLOTTED
      ? { ...best, rules: best.rules.slice(first, first + PAGE_ROWS) }
      : await this.source.rules({ ...query, limit: PAGE_ROWS, offset: first }));
    if (turn !== this.turn || !shown) return;
    if (first && !shown.rules.length) return this.change({ page: Math.max(Math.ceil(shown.total / PAGE_ROWS) - 1, 0) });
    Object.assign(this, { shown, best, first });
    await this.draw();
  }

  async draw() {
    const { total } = this.best;
    const isApart = this.query.show === "substitutes";
    this.drawTable();
    fill(byId("rule-heading").firstElementChild, isApart ? "If bought → then seldom" : "If bought → then also");
    fill(byId("graph-title"), isApart ? "Items that are seldom together" : "Items that go together");
    fill(byId("plotted"), total > PLOTTED ? `the table's first ${PLOTTED}` : "");
    byId("explorer").classList.toggle("bare", !total);
    await Promise.all([this.drawDetail(), this.drawPictures()]);
  }

  // One at a time, so that the table shows first and keys are answered in between.
  async drawPictures() {
    const breathe = () => new Promise((resolve) => setTimeout(resolve));
    await breathe();
    const { best } = this;
    drawScatter(best.rules, (rule) => this.choose(rule, best));
    await breathe();
    drawGraph(this.best.rules, (item) => this.filter({ search: (byId("filters").search.value = item) }));
  }

  choose(rule, { baskets }) {
    this.chosen = { rule, baskets };
    this.drawTable();
    this.drawDetail();
    byId("detail").scrollIntoView({ block: "nearest" });
  }

  // Rows are reused, so that a new version does not swallow a click that is under way.
  drawTable() {
    const [{ rules, total, min_count: needed }, body, first] = [this.shown, byId("rows"), this.first];
    const focusedKey = document.activeElement.closest("#rows tr")?.dataset.key;
    while (body.rows.length > rules.length) body.lastChild.remove();
    rules.forEach((rule, at) => this.drawRow(body.rows[at] ?? body.appendChild(blankRow()), rule));
    [...body.rows].find((row) => row.dataset.key === focusedKey)?.querySelector("button").focus({ preventScroll: true });
    for (const button of document.querySelectorAll("[data-sort]")) {
      button.parentElement.ariaSort = button.dataset.sort === this.query.sort ? "descending" : null;
    }
    fill(byId("total"), whole(total));
    byId("one-each").hidden = this.query.sort !== OVERVIEW || !total;
    fill(byId("range"), `${whole(first + 1)}–${whole(first + rules.length)} of ${whole(total)}`);
    byId("previous").disabled = !first;
    byId("next").disabled = first + rules.length >= total;
    byId("pages").hidden = total <= PAGE_ROWS;
    tell("no-rules", total ? "" : `No rule matches. A rule needs ${counted(needed, "basket")} with all its items.`);
  }

  drawRow(row, rule) {
    const figures = [whole(rule.count), percent(rule.support), percent(rule.confidence), ratio(rule.lift)];
    fill(row.querySelector("button"), ruleLabel(rule));
    figures.forEach((text, at) => fill(row.cells[at + 1], text));
    row.onclick = () => this.choose(rule, this.shown);
    row.dataset.key = keyOf(rule);
    row.ariaCurrent = keyOf(rule) === keyOf(this.chosen?.rule ?? this.shown.rules[0]) ? "true" : null;
  }

  // A chosen rule stays when it leaves the table; the source may know what became of it.
  async drawDetail() {
    const key = this.chosen && keyOf(this.chosen.rule);
    const [listed] = [this.shown, this.best].flatMap(({ rules, baskets }) => (
      rules.filter((rule) => !key || keyOf(rule) === key).map((rule) => ({ rule, baskets }))));
    if (key && listed) this.chosen = listed;
    const detailed = this.detailed = this.chosen ?? listed;
    showDetail(detailed?.rule, detailed?.baskets);
    const now = await this.source.follow?.(detailed?.rule, { isListed: Boolean(listed) });
    if (now && !listed && detailed === this.detailed && detailed === this.chosen) {
      this.chosen = { rule: { ...detailed.rule, ...now }, baskets: now.baskets };
      showDetail(this.chosen.rule, now.baskets);
    }
  }

  async download() {
    const file = await this.source.csv({ ...this.query, sort: this.query.sort === OVERVIEW ? "lift" : this.query.sort });
    if (!file) return;
    const link = element("a", { href: URL.createObjectURL(file), download: "rules.csv" });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
}

function blankRow() {
  const figures = ["minor", "minor", "", ""].map((className) => element("td", { className }));
  return element("tr", {}, element("td", {}, element("button", {})), ...figures);
}
