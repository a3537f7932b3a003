// What every page does. heat_map.js and key_table.js come before it.

function element(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {className, textContent: text}));
}

function button(parent, text, action) {
  const made = element(parent, "button", "action", text);
  made.addEventListener("click", action);
  return made;
}

// As khist does, for the figures that the page works out itself.
function humanize(number, unit) {
  const isTime = ["ns", "us", "ms"].includes(unit);
  const [names, step] = isTime ? [["ns", "us", "ms", "s"], 1000]
      : unit ? [["B", "KiB", "MiB", "GiB", "TiB", "PiB"], 1024] : [[""], 1];
  let scaled = number * ({us: 1e3, ms: 1e6, sectors: 512}[unit] ?? 1);
  let name = 0;
  for (; name + 1 < names.length && Math.abs(scaled) >= step; ++name) scaled /= step;
  return `${Math.abs(scaled) < 100 ? Number(scaled.toPrecision(3)) : Math.round(scaled)} ${names[name]}`.trim();
}

// A figure has a short form, and its full form in its title.
function setFigure(cell, short, full) {
  cell.dataset.short = short;
  cell.title = full;
  cell.textContent = document.body.classList.contains("exact") ? full : short;
}

function offerExactFigures() {
  const toggle = button(document.querySelector("header"), "Exact figures", () => {
    toggle.setAttribute("aria-pressed", document.body.classList.toggle("exact"));
    for (const cell of document.querySelectorAll("td[title], dd[title]"))
      setFigure(cell, cell.dataset.short ?? cell.textContent, cell.title);
  });
  toggle.setAttribute("aria-pressed", false);
}

function openLinkedCard(hash) {
  const card = document.getElementById(hash.slice(1));
  if (!card?.matches("details")) return;
  Object.assign(card, {open: true, hidden: false});
  card.scrollIntoView({block: "nearest"});
}

const keys = [...document.querySelectorAll("#keys")].map(table => new KeyTable(table))[0];
for (const section of document.querySelectorAll("#timeline")) {
  const map = new HeatMap(section, keys?.names ?? [], changed => keys?.narrow(changed));
  keys?.offerChoice(map);
}
offerExactFigures();
openLinkedCard(location.hash);
addEventListener("hashchange", () => openLinkedCard(location.hash));
addEventListener("click", event => openLinkedCard(event.target.closest("a")?.hash ?? ""));
