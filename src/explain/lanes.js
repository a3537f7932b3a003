"use strict";
// Draws the lanes of an explanation. Times are nanoseconds from the start of the outlier.
const data = JSON.parse(document.getElementById("data").textContent);
const canvas = document.querySelector("canvas");
const tip = document.querySelector(".tip");
const whole = document.getElementById("whole");
const AXIS = 22, ROW = 22, THIN_ROW = 15, GAP = 8;
const COLOURS = {
  run: "#2e7d4f", running: "#2e7d4f", schedule: "#b36200", runnable: "#b36200",
  sleep: "#66748a", asleep: "#66748a", throttled: "#c62f2f", wakeup: "#0b7c8c", device: "#2465c2",
  timer: "#8250c4", irq: "#c2307d", softirq: "#8a6d00", "lock held": "#7a4a2b", "lock wait": "#c62f2f",
};
const length = Math.max(data.length, 1);
let view = {start: 0, length};

function add(parent, tag, text, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

function readable(time, digits = 3) {
  const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([size]) => time >= size) ?? [1, "ns"];
  return `${Number((time / size).toPrecision(digits))} ${unit}`;
}

// A task keeps its colour on every CPU. Steps of the golden angle keep the first few far apart.
const hues = new Map();
function colourOf(slice) {
  if (slice.kind !== "task") return COLOURS[slice.kind];
  if (!hues.has(slice.name)) hues.set(slice.name, 215 + hues.size * 137.5);
  return `hsl(${hues.get(slice.name)} 32% 38%)`;
}

function writeText() {
  document.querySelector("h1").textContent = document.title = data.title;
  const findings = document.getElementById("findings");
  for (const text of data.findings) add(findings, "li", text);
  for (const text of data.missing) add(findings, "li", `Missing: ${text}`, "missing");
  document.getElementById("report").textContent = data.report.join("\n");
  if (data.leftOut)
    document.getElementById("hint").append(` Slices of up to ${readable(data.leftOut)} are left out.`);
}

// Gives each row its place and its label, and returns them all.
function layOutRows() {
  const names = document.getElementById("names");
  const rows = [];
  let top = AXIS;
  for (const lane of data.lanes) {
    lane.middle = top + GAP + ROW / 2;
    lane.rows.forEach((row, index) => {
      const [gap, height] = index === 0 ? [GAP, ROW] : [0, THIN_ROW];
      const text = index === 0 ? lane.name : row.name === lane.rows[index - 1].name ? "" : row.name;
      const label = add(names, "div", text, index === 0 ? "lane" : "row");
      label.title = text;
      label.style.cssText = `margin-top: ${gap}px; height: ${height}px; line-height: ${height}px`;
      const slices = row.slices.map(([start, length, ...texts]) => {
        const [kind, name, detail, stack] = texts.map(index => data.texts[index]);
        const slice = {start, length, kind, name, detail, stack};
        return {...slice, colour: colourOf(slice)};
      });
      rows.push({top: top + gap, height, slices, isFirst: index === 0});
      top += gap + height;
    });
  }
  names.style.padding = `${AXIS}px 0 ${GAP}px`;
  return rows;
}

function writeLegend() {
  const kinds = new Set(rows.flatMap(row => row.slices.map(slice => slice.kind)));
  const byColour = new Map();
  for (const [kind, colour] of Object.entries(COLOURS))
    if (kinds.has(kind)) byColour.set(colour, [...byColour.get(colour) ?? [], kind]);
  const legend = document.getElementById("keys-of-lanes");
  for (const [colour, names] of byColour) {
    const key = add(legend, "span", "");
    add(key, "i", "").style.background = colour;
    key.append(names.join(", "));
  }
  if (data.arrows.length) add(legend, "span", "\u2191 wakeup");
}

// The margins keep an arrow at either end whole.
const MARGIN = 6;
const scale = () => (canvas.clientWidth - 2 * MARGIN) / view.length;
const xOf = time => MARGIN + (time - view.start) * scale();
const timeAt = x => view.start + (x - MARGIN) / scale();

function drawAxis(pen, style) {
  const rough = Math.max(110 / scale(), 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(times => times * power >= rough);
  for (let time = Math.ceil(view.start / step) * step; time <= view.start + view.length; time += step) {
    pen.fillStyle = style.getPropertyValue("--line");
    pen.fillRect(Math.round(xOf(time)), 4, 1, canvas.clientHeight);
    pen.fillStyle = style.getPropertyValue("--faint");
    const text = time ? readable(time, 12) : "0";
    if (xOf(time) + 4 + pen.measureText(text).width < canvas.clientWidth) pen.fillText(text, xOf(time) + 4, 11);
  }
}

function drawRow(pen, style, row) {
  const width = canvas.clientWidth, perNanosecond = scale();
  if (row.isFirst) {
    pen.fillStyle = style.getPropertyValue("--line");
    pen.fillRect(0, row.top - GAP / 2, width, 1);
  }
  for (const slice of row.slices) {
    const start = MARGIN + (slice.start - view.start) * perNanosecond;
    const left = Math.max(start, 0), right = Math.min(start + slice.length * perNanosecond, width);
    if (right < left) continue;
    pen.fillStyle = slice.colour ?? style.getPropertyValue("--page");
    pen.fillRect(left, row.top, right - left > 3 ? right - left - 1 : Math.max(right - left, 1), row.height - 1);
    if (right - left < 24) continue;
    pen.save();
    pen.beginPath();
    pen.rect(left, row.top, right - left - 4, row.height);
    pen.clip();
    pen.fillStyle = slice.colour ? "#fff" : style.getPropertyValue("--faint");
    pen.fillText(slice.name, left + 4, row.top + row.height / 2);
    pen.restore();
  }
}

function drawArrows(pen, style) {
  pen.fillStyle = pen.strokeStyle = style.getPropertyValue("--text");
  pen.lineWidth = 1.5;
  for (const [time, from, to] of data.arrows) {
    const x = xOf(time), tail = data.lanes[from].middle, head = data.lanes[to].middle;
    const back = Math.sign(tail - head) * 8;
    pen.stroke(new Path2D(`M${x} ${tail}V${head + back}`));
    pen.fill(new Path2D(`M${x} ${head}l4.5 ${back}h-9zM${x - 3} ${tail}a3 3 0 1 0 6 0a3 3 0 1 0-6 0`));
  }
}

function draw() {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d"), style = getComputedStyle(document.body);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  drawAxis(pen, style);
  for (const row of rows) drawRow(pen, style, row);
  drawArrows(pen, style);
}

function show(start, span) {
  view = {start: Math.max(0, Math.min(start, length - span)), length: span};
  whole.disabled = span === length;
  draw();
}

function zoom(factor, x) {
  const span = Math.min(Math.max(view.length * factor, 100), length), time = timeAt(x);
  show(time - (time - view.start) * span / view.length, span);
}

function placeOf(event) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// A slice that is thinner than a pixel is found from a pixel or two away.
function sliceAt(x, y) {
  const slices = rows.find(row => y >= row.top && y < row.top + row.height)?.slices ?? [];
  const time = timeAt(x);
  const near = reach => slices.find(({start, length}) => time >= start - reach && time < start + length + reach);
  return near(0) ?? near(2 / scale());
}

function pointAt(x, y) {
  const slice = sliceAt(x, y);
  tip.hidden = !slice;
  if (!slice) return;
  const named = ["irq", "softirq", "timer"].includes(slice.kind) && slice.kind !== slice.name;
  tip.textContent = [
    named ? `${slice.kind} ${slice.name}` : slice.name,
    `${readable(slice.length)}, from ${readable(slice.start, 6)}`, slice.detail,
    ...slice.stack.split(";").reverse().map(frame => frame && `  ${frame}`),
  ].filter(Boolean).join("\n");
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(x + 12, canvas.clientWidth - tip.offsetWidth - 1))}px`;
  tip.style.top = `${y + 16}px`;
}

writeText();
const rows = layOutRows();
writeLegend();
let grabbed = 0;
canvas.onpointerdown = event => {
  grabbed = timeAt(placeOf(event)[0]);
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = event => {
  const [x, y] = placeOf(event);
  if (event.buttons) show(view.start + grabbed - timeAt(x), view.length);
  pointAt(x, y);
};
canvas.onpointerleave = () => { tip.hidden = true; };
canvas.ondblclick = event => zoom(1 / 4, placeOf(event)[0]);
canvas.onwheel = event => {
  // With nothing left to zoom out of, the wheel scrolls the page.
  if (event.deltaY > 0 && whole.disabled) return;
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.25 : 0.8, placeOf(event)[0]);
};
canvas.onkeydown = event => ({
  "+": () => zoom(1 / 2, canvas.clientWidth / 2),
  "-": () => zoom(2, canvas.clientWidth / 2),
  ArrowLeft: () => show(view.start - view.length / 4, view.length),
  ArrowRight: () => show(view.start + view.length / 4, view.length),
})[event.key]?.();
whole.onclick = () => show(0, length);
matchMedia("(prefers-color-scheme: dark)").onchange = onresize = draw;
draw();
