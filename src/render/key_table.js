// The table of keys: sorting, searching, choosing a key, and narrowing to a stretch of time.
class KeyTable {
  constructor(table) {
    this.table = table;
    this.heads = [...table.tHead.rows[0].cells];
    this.rows = [...table.tBodies[0].rows]; // A key's number is its place here.
    this.cards = this.rows.map(row => document.getElementById(row.querySelector("a").hash.slice(1)));
    this.names = this.cards.map(card => card.querySelector("summary").textContent);
    this.wholes = this.rows.map(row => [...row.cells].map(cell => [cell.textContent, cell.title]));
    const bar = document.createElement("div");
    table.parentNode.before(Object.assign(bar, {className: "legend"}));
    this.search = Object.assign(element(bar, "input"), {type: "search", placeholder: "Search the keys"});
    this.search.setAttribute("aria-label", "Search the keys");
    this.search.addEventListener("input", () => this.filter());
    this.status = element(bar, "span");
    this.status.setAttribute("role", "status");
    this.heads.forEach((head, i) => head.addEventListener("click", () => {
      const before = head.getAttribute("aria-sort");
      const rising = before ? before === "descending" : head.classList.contains("name");
      this.heads.forEach(other => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", rising ? "ascending" : "descending");
      this.sort();
    }));
  }

  sort() {
    const column = this.heads.findIndex(head => head.hasAttribute("aria-sort"));
    if (column < 0) return;
    const byName = new Intl.Collator("en", {numeric: true}).compare;
    // A figure's title holds it in full. One that is unknown sorts lowest.
    const figure = cell => Number.isNaN(parseFloat(cell.title)) ? -Number.MAX_VALUE : parseFloat(cell.title);
    const named = this.heads[column].classList.contains("name");
    const order = (a, b) => named ? byName(a.textContent, b.textContent) : figure(a) - figure(b);
    const sign = this.heads[column].getAttribute("aria-sort") === "ascending" ? 1 : -1;
    this.table.tBodies[0].append(...[...this.rows].sort((a, b) => sign * order(a.cells[column], b.cells[column])));
    this.table.parentNode.scrollTop = 0;
  }

  // A search looks at the whole of a key, the frames of its stacks included.
  filter() {
    const wanted = this.search.value.trim().toLowerCase();
    this.rows.forEach((row, key) => {
      const texts = [...row.querySelectorAll("th"), ...this.cards[key].querySelectorAll(".stack li")];
      this.cards[key].hidden = !texts.some(node => node.textContent.toLowerCase().includes(wanted));
      row.hidden = this.cards[key].hidden || Boolean(this.totals && !this.totals.has(key));
    });
    const shown = this.rows.filter(row => !row.hidden).length;
    this.status.textContent = (shown < this.rows.length ? `${shown} of ${this.rows.length} lines. ` : "") + (this.scope ?? "");
    this.table.parentNode.scrollTop = 0;
  }

  // Gives each key a button that shows it alone on the heat map.
  offerChoice(map) {
    const buttons = this.rows.map((row, key) => {
      const choice = button(row.cells[0], "", () => {
        map.choose(map.key === key ? null : key);
        buttons.forEach((other, i) => other.setAttribute("aria-pressed", i === map.key));
        map.canvas.scrollIntoView({block: "nearest"});
      });
      Object.assign(choice, {className: "choice", title: "Show only this key on the heat map"});
      choice.setAttribute("aria-label", choice.title);
      choice.setAttribute("aria-pressed", false);
      row.cells[0].prepend(choice);
      return choice;
    });
  }

  // Shows the figures of the heat map's stretch of time. Percentiles are known only to their row there.
  narrow(map) {
    const columns = map.within(map.data.keyed);
    this.totals = map.reset.disabled ? null : map.totals();
    this.scope = this.totals && `The figures are for ${map.stretch(columns[0][0], columns.at(-1)[0] + columns.at(-1)[1])}.`;
    const sum = numbers => numbers.reduce((a, b) => a + b, 0);
    const all = [...(this.totals?.values() ?? [])];
    const wholes = {count: sum(all.map(total => sum(total.counts))), sum: sum(all.map(total => total.sum))};
    const value = number => Number.isFinite(number) ? [humanize(number, map.data.unit), `${number} ${map.data.unit}`.trim()] : ["-", "-"];
    const share = (part, whole) => [`${(100 * part / whole).toFixed(1)}%`, `${100 * part / whole}%`];
    this.rows.forEach((row, key) => {
      const total = this.totals?.get(key);
      const count = total && sum(total.counts);
      const percentile = percent => {
        let seen = 0;
        const band = total.counts.findIndex(one => (seen += one) >= count * percent / 100);
        return [map.data.bands[band][2], map.data.bands[band][1]];
      };
      const figures = total && {count: [count, count], "count%": share(count, wholes.count),
        "total%": share(total.sum, wholes.sum), total: value(total.sum), mean: value(total.sum / count),
        p50: percentile(50), p99: percentile(99), max: value(total.max)};
      this.heads.forEach((head, i) => {
        if (!head.classList.contains("name"))
          setFigure(row.cells[i], ...(figures ? figures[head.textContent] ?? ["-", "-"] : this.wholes[key][i]));
      });
    });
    this.sort();
    this.filter();
  }
}
