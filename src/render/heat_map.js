// Events by value and time. Times are in microseconds from data.start, and render/timeline.cpp
// describes the data. `changed` is called when the stretch of time on show changes.
class HeatMap {
  constructor(section, names, changed) {
    Object.assign(this, {data: JSON.parse(section.dataset.timeline), names, changed, key: null});
    const [lastStart, lastLength] = this.data.all.at(-1);
    this.end = lastStart + lastLength;
    this.whose = element(section.querySelector("h2"), "small");
    const plot = element(section, "div", "plot");
    this.canvas = Object.assign(element(plot, "canvas"), {tabIndex: 0});
    this.canvas.setAttribute("role", "application");
    this.canvas.setAttribute("aria-label", "Heat map of events by value and time. The arrow keys " +
        "move, + and - zoom, and w goes to the next marked event.");
    this.tip = Object.assign(element(plot, "div", "tip"), {hidden: true});
    this.tip.setAttribute("role", "status");

    const legend = element(section, "div", "legend");
    this.least = element(legend, "span");
    element(legend, "i");
    this.most = element(legend, "span");
    const controls = element(legend, "span", "controls");
    if (this.data.marks.length) button(controls, "\u25c6 Worst", () => this.visitMark());
    this.closer = button(controls, "Zoom in", () => this.zoom(1 / 5));
    this.further = button(controls, "Zoom out", () => this.zoom(5));
    this.reset = button(controls, "Show all", () => this.show(0, this.end));

    this.canvas.addEventListener("pointermove", event => this.point(event));
    this.canvas.addEventListener("pointerdown", event => this.point(event));
    this.canvas.addEventListener("dblclick", event => {
      if (this.point(event)) this.zoom(1 / 5);
      this.point(event);
    });
    this.canvas.addEventListener("keydown", event => this.press(event));
    this.show(0, this.end);
    new ResizeObserver(() => this.draw()).observe(plot);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  // The columns of a strip that lie in a stretch of time, or in part do.
  within(strip, from = this.from, to = this.to) {
    return strip.filter(([start, length]) => start + length * 0.9 > from && start + length * 0.1 < to);
  }

  show(from, to) {
    Object.assign(this, {from, to});
    this.reset.disabled = this.further.disabled = from === 0 && to === this.end;
    this.closer.disabled = this.within(this.data.all).length <= 10;
    this.draw();
    this.changed(this);
  }

  choose(key) {
    this.key = key;
    this.whose.textContent = key === null ? "" : ` only ${this.names[key]}`;
    this.draw();
  }

  // Around the cell that was last pointed at.
  zoom(factor) {
    const all = this.data.all;
    const span = Math.min(all.length, Math.max(10, Math.ceil(this.within(all).length * factor)));
    const time = this.cursor?.time ?? (this.from + this.to) / 2;
    const middle = all.findLastIndex(([start]) => start <= time);
    const first = Math.max(0, Math.min(all.length - span, middle - (span >> 1)));
    const [start, length] = all[first + span - 1];
    this.show(all[first][0], start + length);
  }

  // Joins columns until each is wide enough to see and to point at.
  binsFor(width) {
    const columns = this.within(this.key === null ? this.data.all : this.data.keyed);
    const step = Math.ceil(columns.length / Math.max(1, width / 3));
    const bins = [];
    for (let first = 0; first < columns.length; first += step) {
      const bin = {start: Infinity, end: 0, length: 0, counts: this.data.bands.map(() => 0)};
      for (const [start, length, ...items] of columns.slice(first, first + step)) {
        bin.start = Math.min(bin.start, start);
        bin.end = Math.max(bin.end, start + length);
        bin.length += length;
        for (const [key, , , band, ...counts] of items)
          if (key === (this.key ?? 0)) counts.forEach((count, i) => { bin.counts[band + i] += count; });
      }
      bins.push(bin);
    }
    return bins;
  }

  // For each key that has events in a stretch of time: their sum, their maximum, and each band's count.
  totals(from = this.from, to = this.to) {
    const totals = new Map(), unknown = 0 / 0;
    for (const [, , ...items] of this.within(this.data.keyed, from, to)) {
      for (const [key, sum, max, band, ...counts] of items) {
        if (!totals.has(key)) totals.set(key, {sum: 0, max, counts: this.data.bands.map(() => 0)});
        const total = totals.get(key);
        total.sum += sum ?? unknown;
        total.max = Math.max(total.max ?? unknown, max ?? unknown);
        counts.forEach((count, i) => { total.counts[band + i] += count; });
      }
    }
    return totals;
  }

  time(offset, fine, dated = false) {
    const time = this.data.start + offset;
    if (!this.data.dated) return (time / 1e6).toFixed(fine ? 6 : 1);
    return new Date(time / 1000).toISOString().slice(dated ? 5 : 11, fine ? 23 : 19).replace("T", " ");
  }

  stretch(from, to, fine = to - from < 95e4) { return `${this.time(from, fine)} to ${this.time(to, fine)}`; }
  marks() { return this.data.marks.filter(([, , key]) => this.key === null || key === this.key); }
  binAt(time) { return Math.max(0, this.bins.findLastIndex(bin => bin.start <= time)); }
  x(bin) { return Math.round(this.area.left + this.area.width * bin / this.bins.length); }
  y(band) { return Math.round(this.area.height * (1 - band / this.data.bands.length)); }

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
    this.tip.hidden = true;

    const style = getComputedStyle(this.canvas);
    pen.fillStyle = style.getPropertyValue("--page");
    pen.fillRect(left, 0, this.area.width, this.area.height);
    this.drawCells(pen, style.getPropertyValue("--heat").match(/\w{6}/g));
    pen.fillStyle = style.getPropertyValue("--faint");
    this.drawAxes(pen);
    Object.assign(pen, {fillStyle: style.getPropertyValue("--accent"), strokeStyle: style.getPropertyValue("--card")});
    this.drawMarks(pen);
  }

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

  drawMarks(pen) {
    for (const [time, band] of this.marks().filter(([time]) => time >= this.from && time <= this.to)) {
      const bin = this.binAt(time);
      const share = this.data.timed ? (time - this.bins[bin].start) / (this.bins[bin].end - this.bins[bin].start) : 0.5;
      const x = this.x(bin + Math.min(share, 1));
      const diamond = new Path2D(`M${x} ${this.y(band + 0.5) - 6}l6 6l-6 6l-6 -6z`);
      pen.fill(diamond);
      pen.stroke(diamond);
    }
  }

  // Whether the pointer is on a cell.
  point(event) {
    const box = this.canvas.getBoundingClientRect();
    const bin = Math.floor((event.clientX - box.left - this.area.left) / this.area.width * this.bins.length);
    return this.describe(bin, Math.floor((1 - (event.clientY - box.top) / this.area.height) * this.data.bands.length));
  }

  press(event) {
    const move = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1]}[event.key];
    const factor = {"+": 1 / 5, "=": 1 / 5, Enter: 1 / 5, "-": 5}[event.key];
    if (event.ctrlKey || event.metaKey || !(move || factor || event.key === "w")) return;
    event.preventDefault();
    if (event.key === "w") return this.visitMark();
    if (factor) this.zoom(factor);
    const [across, up] = this.cursor && move || [0, 0];
    const within = (number, limit) => Math.max(0, Math.min(number, limit - 1));
    this.describe(within(this.binAt(this.cursor?.time ?? 0) + across, this.bins.length),
        within((this.cursor?.band ?? 0) + up, this.data.bands.length));
  }

  visitMark() {
    const marks = this.marks();
    if (!marks.length) return;
    this.visited = ((this.visited ?? -1) + 1) % marks.length;
    const [time, band] = marks[this.visited];
    if (time < this.from || time > this.to) this.show(0, this.end);
    this.describe(this.binAt(time), band);
  }

  // Says what is in a cell, whose most of it is, and which marked events lie there.
  describe(number, band) {
    const bin = this.bins[number];
    this.tip.hidden = !bin || !this.data.bands[band];
    if (this.tip.hidden) return false;
    this.cursor = {time: (bin.start + bin.end) / 2, band};
    const lines = [this.stretch(bin.start, bin.end), this.data.bands[band][1],
      `${bin.counts[band]} of ${bin.counts.reduce((a, b) => a + b)} events`];
    const [leader] = [...this.totals(bin.start, bin.end)].sort((a, b) => b[1].counts[band] - a[1].counts[band]);
    if (this.key === null && bin.counts[band] && leader) lines.push(`most: ${this.names[leader[0]]}`);
    const marked = this.marks().filter(mark => mark[1] === band && mark[0] >= this.from && mark[0] <= this.to &&
        this.binAt(mark[0]) === number);
    for (const [time, , , text] of marked.slice(0, 3))
      lines.push(`\u25c6 ${text}${this.data.timed ? ` at ${this.time(time, true)}` : ", the greatest"}`);
    this.tip.textContent = lines.join("\n");
    const [x, y] = [this.x(number + 0.5), this.y(band + 0.5)];
    this.tip.style.left = "0";
    this.tip.style.left = `${Math.max(0, Math.min(x + 12, this.canvas.clientWidth - this.tip.offsetWidth))}px`;
    this.tip.style.top = `${y > this.tip.offsetHeight + 12 ? y - this.tip.offsetHeight - 12 : y + 18}px`;
    return true;
  }
}
