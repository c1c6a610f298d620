// The table, its filters and the pictures. Its source has `rules(query)`, `find(text)`, `nameOf(item)`, `hasPairs()` and
// `save(query, answer)`, and perhaps `follow(rule)`.
"use strict";

const PLOTTED = 600;
const OVERVIEW = "overview";

class Explorer {
  constructor(source) {
    this.source = source;
    this.turn = 0;
    const filters = byId("filters");
    filters.oninput = ({ target }) => {
      const isTyped = target.matches("input:not([type=checkbox])");
      place.go({ [target.name]: target.type === "checkbox" ? target.checked : target.value, page: 0, rule: "" }, { typedIn: isTyped && target });
    };
    filters.onsubmit = (event) => event.preventDefault();
    for (const field of filters.querySelectorAll("[data-side]")) {
      const { side } = field.dataset;
      picker(field, "no-side", source.find, (item) => place.go({ [side]: [...new Set([...place.all(side), item])], page: 0, rule: "" }));
    }
    for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => place.go({ sort: button.dataset.sort, page: 0 });
    byId("previous").onclick = () => this.turnPage(byId("previous"), -1);
    byId("next").onclick = () => this.turnPage(byId("next"), 1);
    byId("export").onclick = () => source.save({ ...this.drawn, sort: this.drawn.sort === OVERVIEW ? "" : this.drawn.sort }, this.best);
    document.onkeydown = (event) => {
      if (event.key !== "/" || event.target.matches("input, select")) return;
      event.preventDefault();
      filters.search.focus();
    };
    place.listeners.push((isTyping) => this.followPlace(isTyping));
    this.followMedia();
    this.showPlace();
  }

  get page() {
    return Math.max(parseInt(place.get("page"), 10) || 0, 0);
  }

  get query() {
    return this.queryWithout([]);
  }

  // What decides the table's rows.
  get wanted() {
    return JSON.stringify([place.get("view"), this.query, this.page]);
  }

  queryWithout(names) {
    const get = (name) => (names.includes(name) ? "" : place.get(name));
    const least = (name, unit) => (parseFloat(get(name)) > 0 ? [`${name}>=${parseFloat(get(name))}${unit}`] : []);
    const show = this.source.show ?? (get("show") === "strong" ? "" : get("show"));
    return {
      search: get("search"),
      ...Object.fromEntries(SIDES.map((side) => [side, get(side) ? place.all(side) : []])),
      where: [...least("support", "%"), ...least("confidence", "%"), ...least("lift", "")],
      significant: get("significant") && place.isOn("significant") && 0.05,
      non_redundant: get("non_redundant") && place.isOn("non_redundant"),
      show,
      sort: get("sort") || this.source.sort || (show ? "" : OVERVIEW),
    };
  }

  followMedia() {
    const printer = matchMedia("print");
    const print = (isPrinting) => {
      this.isPrinting = isPrinting;
      this.showPlace();
      if (!this.shown) return;
      this.drawTable();
      this.drawPictures();
    };
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.followPlace();
    byId("theme").onclick = () => place.go({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }, { isAmending: true });
    printer.onchange = () => print(printer.matches);
    addEventListener("beforeprint", () => print(true));
    addEventListener("afterprint", () => print(false));
  }

  showPlace() {
    const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
    document.documentElement.dataset.theme = this.isPrinting ? "light" : place.get("theme") || (isDark ? "dark" : "light");
    document.documentElement.classList.toggle("printing", Boolean(this.isPrinting));
    for (const field of [...byId("filters").elements].filter((each) => each.name)) {
      if (field.type === "checkbox") field.checked = place.isOn(field.name);
      else if (field !== place.typedIn) field.value = place.get(field.name);
    }
    fill(byId("sides"), ...chips("antecedent", this.source.nameOf, "If bought: "), ...chips("consequent", this.source.nameOf, "Leads to: "));
    byId("explorer").ariaBusy = String(this.answered !== this.wanted);
  }

  followPlace(isTyping) {
    this.showPlace();
    clearTimeout(this.waiting);
    if (this.answered === this.wanted) return this.draw();
    this.abandon();
    this.waiting = setTimeout(() => this.refresh(), isTyping ? TYPING_MS : 0);
  }

  turnPage(button, step) {
    if (button.ariaDisabled === "true") return;
    place.go({ page: this.page + step });
    if (byId("table").getBoundingClientRect().top < 0) byId("table").scrollIntoView();
  }

  clear() {
    this.chosen = this.answered = null;
    byId("explorer").classList.add("blank");
    for (const id of ["rows", "total", "no-rules", "ways-out", "range"]) fill(byId(id));
  }

  // Answers that are on their way will not be drawn.
  abandon() {
    this.turn += 1;
  }

  async refresh() {
    const [turn, query, wanted, first] = [++this.turn, this.query, this.wanted, this.page * PAGE_ROWS];
    const best = await this.source.rules({ ...query, limit: PLOTTED, offset: 0, pairs: true });
    const shown = best && (first + PAGE_ROWS <= PLOTTED
      ? { ...best, rules: best.rules.slice(first, first + PAGE_ROWS) }
      : await this.source.rules({ ...query, limit: PAGE_ROWS, offset: first }));
    const totalWithout = async (names) => (await this.source.rules({ ...this.queryWithout(names), limit: 1, offset: 0 }))?.total;
    const emptiness = shown && !best.total && await whyEmpty(best, query, this.source, totalWithout);
    if (turn !== this.turn || !shown) return;
    if (first && !shown.rules.length) return place.go({ page: Math.max(Math.ceil(shown.total / PAGE_ROWS) - 1, 0) }, { isAmending: true });
    Object.assign(this, { shown, best, first, drawn: query, answered: wanted });
    tell("no-rules", emptiness?.reason ?? "");
    fill(byId("ways-out"), ...(emptiness?.ways ?? []));
    this.showPlace();
    await this.draw();
  }

  // The table shows first, and keys are answered before the pictures.
  async draw() {
    const { total } = this.best;
    fill(byId("rule-heading").firstElementChild, headingOf(this.drawn, this.best));
    fill(byId("graph-title"), this.drawn.show === "substitutes" ? "Items that are seldom together" : "Items that go together");
    fill(byId("plotted"), total > PLOTTED ? `the table's first ${PLOTTED}` : "");
    byId("explorer").className = total ? "" : "bare";
    const detailing = this.drawDetail();
    this.drawTable();
    await new Promise((resolve) => setTimeout(resolve));
    this.drawPictures();
    await detailing;
  }

  drawPictures() {
    if (!byId("explorer").checkVisibility()) return;
    drawScatter(this.best.rules, (rule) => this.choose(rule));
    drawGraph(this.best, this.drawn.show === "substitutes", (name) => place.go({ search: name, page: 0, rule: "" }));
  }

  choose(rule) {
    place.go({ rule: JSON.stringify(SIDES.map((side) => rule[side])) });
    byId("detail").scrollIntoView({ block: "nearest" });
  }

  drawTable() {
    const { rules } = this.isPrinting ? this.best : this.shown;
    drawRows(rules, { chosen: this.chosen?.rule, since: newSince(this.best), onChoose: (rule) => this.choose(rule) });
    drawPages(this.isPrinting ? 0 : this.first, rules.length, this.best.total);
    for (const button of document.querySelectorAll("[data-sort]")) {
      button.parentElement.ariaSort = button.dataset.sort === this.drawn.sort ? "descending" : null;
    }
    byId("one-each").hidden = this.drawn.sort !== OVERVIEW || !this.best.total;
  }

  // A chosen rule stays when it leaves the table; the source may know what became of it.
  async drawDetail() {
    const key = place.get("rule");
    const isChosen = (rule) => !key || JSON.stringify(SIDES.map((side) => rule[side])) === key;
    const [listed] = [this.shown, this.best].flatMap((answer) => answer.rules.filter(isChosen).map((rule) => ({ rule, answer })));
    const known = this.chosen && isChosen(this.chosen.rule) ? this.chosen : null;
    const detailed = this.chosen = key && (listed ?? known ?? await this.lookUp(key)) || null;
    if (key !== place.get("rule")) return;
    const { rule, answer } = detailed ?? listed ?? {};
    showDetail(rule, answer, key ? "The rule of this link is not among these." : "Choose a rule to see what stands behind it.");
    const now = await this.source.follow?.(rule, { isListed: Boolean(listed) });
    if (now && !listed && detailed === this.chosen) {
      this.chosen = { rule: { ...rule, revenue: null, ...now }, answer: { ...answer, baskets: now.baskets } };
      showDetail(this.chosen.rule, this.chosen.answer);
    }
  }

  async lookUp(key) {
    try {
      const [antecedent, consequent] = JSON.parse(key);
      const where = [`length<=${antecedent.length + consequent.length}`];
      const answer = await this.source.rules({ antecedent, consequent, where, show: this.drawn.show, limit: 1, offset: 0 });
      return answer?.total && { rule: answer.rules[0], answer };
    } catch {
      return null;
    }
  }
}
