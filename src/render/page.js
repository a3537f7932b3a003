"use strict";

function element(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {className, textContent: text}));
}

function makeSortable(table) {
  const heads = [...table.tHead.rows[0].cells];
  const byName = new Intl.Collator("en", {numeric: true}).compare;
  // A figure's title holds it in full. One that is unknown sorts lowest.
  const figure = cell => cell.title === "-" ? -Number.MAX_VALUE : parseFloat(cell.title);
  heads.forEach((head, i) => head.addEventListener("click", () => {
    const named = head.classList.contains("name");
    const before = head.getAttribute("aria-sort");
    const rising = before ? before === "descending" : named;
    heads.forEach(other => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", rising ? "ascending" : "descending");
    const order = (a, b) => named ? byName(a.textContent, b.textContent) : figure(a) - figure(b);
    const rows = [...table.tBodies[0].rows];
    rows.sort((a, b) => (rising ? 1 : -1) * order(a.cells[i], b.cells[i]));
    table.tBodies[0].append(...rows);
  }));
  table.addEventListener("click", event => {
    const link = event.target.closest("a");
    if (link) document.querySelector(link.hash).open = true;
  });
}

// Times are in microseconds from data.start. Timeline::json() describes the columns.
class HeatMap {
  constructor(section) {
    this.data = JSON.parse(section.dataset.timeline);
    const plot = element(section, "div", "plot");
    this.canvas = element(plot, "canvas");
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", "Heat map of events by value and time");
    this.tip = element(plot, "div", "tip");
    this.tip.hidden = true;
    const legend = element(section, "div", "legend");
    this.least = element(legend, "span");
    element(legend, "i");
    this.most = element(legend, "span");
    this.reset = element(legend, "button");

    this.reset.addEventListener("click", () => this.show(0, this.data.columns.length));
    this.canvas.addEventListener("pointermove", event => this.point(event));
    this.canvas.addEventListener("pointerdown", event => this.point(event));
    this.canvas.addEventListener("mouseleave", () => { this.tip.hidden = true; });
    this.canvas.addEventListener("dblclick", event => this.zoom(event));
    this.show(0, this.data.columns.length);
    new ResizeObserver(() => this.draw()).observe(plot);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  show(from, to) {
    Object.assign(this, {from, to});
    this.reset.disabled = to - from === this.data.columns.length;
    this.reset.textContent = this.reset.disabled ? "Double-click to zoom" : "Show all";
    this.draw();
  }

  zoom(event) {
    const cell = this.cellAt(event);
    if (!cell) return;
    const all = this.data.columns.length;
    const span = Math.min(all, Math.max(10, Math.ceil((this.to - this.from) / 5)));
    const from = Math.max(0, Math.min(all - span, cell.bin.first - (span >> 1)));
    this.show(from, from + span);
    this.point(event);
  }

  // Joins columns until each is wide enough to see and to point at.
  binsFor(width) {
    const step = Math.ceil((this.to - this.from) / Math.max(1, width / 3));
    const bins = [];
    for (let first = this.from; first < this.to; first += step) {
      const bin = {first, start: Infinity, end: 0, length: 0, counts: this.data.bands.map(() => 0)};
      const columns = this.data.columns.slice(first, Math.min(first + step, this.to));
      for (const [start, length, band, ...counts] of columns) {
        bin.start = Math.min(bin.start, start);
        bin.end = Math.max(bin.end, start + length);
        bin.length += length;
        counts.forEach((count, i) => { bin.counts[band + i] += count; });
      }
      bins.push(bin);
    }
    return bins;
  }

  time(offset, fine, dated = false) {
    const time = this.data.start + offset;
    if (!this.data.dated) return (time / 1e6).toFixed(fine ? 6 : 1);
    return new Date(time / 1000).toISOString().slice(dated ? 5 : 11, fine ? 23 : 19).replace("T", " ");
  }

  draw() {
    const {clientWidth: width, clientHeight: height} = this.canvas;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const left = Math.max(...this.data.bands.map(([label]) => pen.measureText(label).width)) + 8;
    this.area = {left, width: width - left, height: height - 20};
    this.bins = this.binsFor(this.area.width);
    const style = getComputedStyle(this.canvas);
    pen.fillStyle = style.getPropertyValue("--page");
    pen.fillRect(left, 0, this.area.width, this.area.height);
    this.drawCells(pen, style.getPropertyValue("--heat").match(/\w{6}/g));
    pen.fillStyle = style.getPropertyValue("--faint");
    this.drawAxes(pen);
  }

  x(bin) { return Math.round(this.area.left + this.area.width * bin / this.bins.length); }
  y(band) { return Math.round(this.area.height * (1 - band / this.data.bands.length)); }

  // The colour is the logarithm of the rate, so that a thin tail and a short interval both show.
  drawCells(pen, colours) {
    const rate = (bin, count) => count / Math.max(bin.length, 1) * 1e6;
    const rates = this.bins.flatMap(bin => bin.counts.filter(Boolean).map(count => rate(bin, count)));
    const most = rates.reduce((a, b) => Math.max(a, b), 0);
    const least = rates.reduce((a, b) => Math.min(a, b), most);
    const short = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 2});
    this.least.textContent = short.format(least);
    this.most.textContent = `${short.format(most)} events/s${this.data.dated ? "; times in UTC" : ""}`;
    const stops = colours.map(colour => colour.match(/../g).map(part => parseInt(part, 16)));
    this.bins.forEach((bin, i) => bin.counts.forEach((count, band) => {
      if (!count) return;
      const heat = most > least ? Math.log(rate(bin, count) / least) / Math.log(most / least) : 1;
      const place = heat * (stops.length - 1);
      const below = Math.min(Math.floor(place), stops.length - 2);
      const mix = stops[below].map((part, c) => part + (stops[below + 1][c] - part) * (place - below));
      pen.fillStyle = `rgb(${mix.map(Math.round)})`;
      pen.fillRect(this.x(i), this.y(band + 1), this.x(i + 1) - this.x(i), this.y(band) - this.y(band + 1));
    }));
  }

  drawAxes(pen) {
    const {left, width, height} = this.area;
    const every = Math.ceil(14 * this.data.bands.length / height);
    Object.assign(pen, {textAlign: "right", textBaseline: "middle"});
    this.data.bands.forEach(([label], band) => {
      if (band % every === 0) pen.fillText(label, left - 6, Math.max(6, this.y(band + 0.5)));
    });
    pen.textAlign = "left";
    const span = this.bins.at(-1).end - this.bins[0].start;
    let free = 0;
    this.bins.forEach((bin, i) => {
      // Time in which nothing was counted takes no room, and a line marks the jump.
      const previous = this.bins[i - 1];
      if (previous && bin.start - previous.end > bin.length) pen.fillRect(this.x(i), 0, 1, height);
      const label = this.time(bin.start, span < 1e7, span > 4e10);
      const end = this.x(i) + pen.measureText(label).width;
      if (this.x(i) < free || end > left + width) return;
      pen.fillRect(this.x(i), height, 1, 4);
      pen.fillText(label, this.x(i), height + 13);
      free = end + 36;
    });
  }

  cellAt(event) {
    const box = this.canvas.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const bin = this.bins[Math.floor((x - this.area.left) / this.area.width * this.bins.length)];
    const band = Math.floor((1 - y / this.area.height) * this.data.bands.length);
    return bin && this.data.bands[band] ? {x, y, bin, band} : null;
  }

  point(event) {
    const cell = this.cellAt(event);
    this.tip.hidden = !cell;
    if (!cell) return;
    const {x, y, bin, band} = cell;
    const fine = bin.length < 95e4;
    this.tip.textContent = `${this.time(bin.start, fine)} to ${this.time(bin.end, fine)}\n` +
        `${this.data.bands[band][1]}\n${bin.counts[band]} of ${bin.counts.reduce((a, b) => a + b)} events`;
    const room = this.canvas.clientWidth - this.tip.offsetWidth;
    this.tip.style.left = `${Math.max(0, Math.min(x + 12, room))}px`;
    this.tip.style.top = `${y > 80 ? y - this.tip.offsetHeight - 12 : y + 18}px`;
  }
}

document.querySelectorAll("#keys").forEach(makeSortable);
document.querySelectorAll("#timeline").forEach(section => new HeatMap(section));
