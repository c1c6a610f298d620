// The table, its filters and the pictures. A source answers `rules(query)` and `csv(query)`, and perhaps `follow(rule)`.
"use strict";

const PAGE_ROWS = 15;
const PLOTTED = 600;

// All state that is worth a link lives in the URL.
const place = {
  get: (name) => new URLSearchParams(location.search).get(name) ?? "",
  all: (name) => new URLSearchParams(location.search).getAll(name),
  set(changes) {
    const parameters = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      parameters.delete(name);
      for (const each of [value].flat().filter(Boolean)) parameters.append(name, each);
    }
    history.replaceState(null, "", parameters.size ? `?${parameters}` : location.pathname);
  },
};

class Explorer {
  constructor(source) {
    this.source = source;
    this.turn = 0;
    this.fields = [...byId("filters").elements];
    for (const field of this.fields) field[field.type === "checkbox" ? "checked" : "value"] = place.get(field.name);
    byId("filters").oninput = () => this.change(Object.fromEntries(this.fields.map((field) => (
      [field.name, field.type === "checkbox" ? field.checked : field.value]))));
    byId("filters").onsubmit = (event) => event.preventDefault();
    for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => this.change({ sort: button.dataset.sort });
    byId("previous").onclick = () => this.change({ page: this.page - 1 });
    byId("next").onclick = () => this.change({ page: this.page + 1 });
    byId("export").onclick = () => this.download();
    const prefersDark = matchMedia("(prefers-color-scheme: dark)");
    const paint = (isDark) => { document.documentElement.dataset.theme = isDark ? "dark" : "light"; };
    paint(place.get("theme") ? place.get("theme") === "dark" : prefersDark.matches);
    byId("theme").onclick = () => {
      paint(document.documentElement.dataset.theme !== "dark");
      this.change({ theme: document.documentElement.dataset.theme, page: this.page });
    };
  }

  get page() {
    return Math.max(parseInt(place.get("page"), 10) || 0, 0);
  }

  get query() {
    const least = (name, unit) => (parseFloat(place.get(name)) > 0 ? [`${name}>=${parseFloat(place.get(name))}${unit}`] : []);
    return {
      search: place.get("search"),
      where: [...least("confidence", "%"), ...least("lift", "")],
      significant: place.get("significant") && 0.05,
      non_redundant: Boolean(place.get("non_redundant")),
      show: place.get("show"),
      sort: place.get("sort") || (place.get("show") ? "" : "lift"),
    };
  }

  change(changes) {
    place.set({ page: 0, ...changes });
    clearTimeout(this.typing);
    this.typing = setTimeout(() => this.refresh(), 120);
  }

  async refresh() {
    const turn = ++this.turn;
    const query = this.query;
    const [shown, best] = await Promise.all([
      this.source.rules({ ...query, limit: PAGE_ROWS, offset: this.page * PAGE_ROWS }),
      this.source.rules({ ...query, limit: PLOTTED, offset: 0 }),
    ]);
    if (turn !== this.turn || !shown || !best) return;
    if (this.page && !shown.rules.length) return this.change({});
    [this.shown, this.best] = [shown, best];
    this.drawTable();
    byId("plotted").textContent = best.total > PLOTTED ? `the first ${PLOTTED}` : "";
    drawScatter(best.rules, (rule) => this.choose(rule));
    drawGraph(best.rules, (item) => this.change({ search: (this.fields[0].value = item) }));
    await this.drawDetail();
  }

  choose(rule) {
    this.chosen = rule;
    this.drawTable();
    this.drawDetail().then(() => byId("detail").scrollIntoView({ block: "nearest" }));
  }

  drawTable() {
    const { rules, total } = this.shown;
    const focused = document.activeElement.closest("#rows tr");
    const [focusedKey, focusedAt] = [focused?.dataset.key, focused?.sectionRowIndex];
    const rows = rules.map((rule) => this.row(rule));
    byId("rows").replaceChildren(...rows);
    (rows.find((row) => row.dataset.key === focusedKey) ?? rows[focusedAt])?.querySelector("button").focus({ preventScroll: true });
    for (const button of document.querySelectorAll("[data-sort]")) {
      button.parentElement.ariaSort = button.dataset.sort === this.query.sort ? "descending" : null;
    }
    const first = this.page * PAGE_ROWS;
    byId("total").textContent = whole(total);
    byId("range").textContent = `${whole(first + 1)}–${whole(first + rules.length)} of ${whole(total)}`;
    byId("previous").disabled = !first;
    byId("next").disabled = first + rules.length >= total;
    byId("pages").hidden = total <= PAGE_ROWS;
    byId("no-rules").hidden = total > 0;
    byId("no-rules").textContent = `No rule matches. A rule needs ${whole(this.shown.min_count)} baskets with all its items.`;
  }

  row(rule) {
    const cell = (text, className = "") => element("td", { className }, text);
    const row = element("tr", { onclick: () => this.choose(rule) },
      element("td", {}, element("button", {}, ruleLabel(rule))),
      cell(whole(rule.count), "minor"), cell(percent(rule.support), "minor"), cell(percent(rule.confidence)), cell(ratio(rule.lift)));
    row.dataset.key = keyOf(rule);
    row.ariaCurrent = keyOf(rule) === keyOf(this.chosen ?? this.shown.rules[0]) ? "true" : null;
    return row;
  }

  async drawDetail() {
    const wanted = this.chosen ?? this.shown.rules[0];
    const past = wanted && await this.source.follow?.(wanted);
    if (wanted !== (this.chosen ?? this.shown.rules[0])) return;
    const now = past?.history.at(-1);
    if (now?.count && !place.get("show")) showDetail({ ...wanted, ...now }, now.baskets, past);
    else showDetail(wanted, wanted?.count ? Math.round(wanted.count / wanted.support) : this.shown.baskets, past);
  }

  async download() {
    const file = await this.source.csv(this.query);
    if (!file) return;
    const link = element("a", { href: URL.createObjectURL(file), download: "rules.csv" });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
}
