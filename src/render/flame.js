// The flame graph and the table of functions, from the data that flame.cpp writes just above.
(() => {
  "use strict";
  const source = document.getElementById("stacks");
  const data = JSON.parse(source.textContent);
  const ROW = 19;
  const KINDS = ["key", "user", "kernel"];
  const REMEDIES = [
    [/^\[truncated\]$/, "The callers are not known: the stack is over 255 frames deep, or its code has " +
      "neither unwind information nor frame pointers, or khist was kept from running."],
    [/^\[anonymous\]$/, "Generated code. To name it, have the runtime write /tmp/perf-PID.map: " +
      "node --perf-basic-prof, or jcmd PID Compiler.perfmap for Java."],
    [/^\[unknown\]$/, "khist could not see what is mapped here. To name it, run khist as root."],
    [/^0x[0-9a-f]+$/, "The kernel hides its names. Run khist as root, with kernel.kptr_restrict under 2."],
    [/^\[vdso\]\+0x/, "The kernel's own code for reading clocks, which has no name for this part."],
    [/\+0x[0-9a-f]+$/, "This file is stripped. To name it, install its debug symbols (on Debian, " +
      "its -dbgsym package) and run khist again."],
  ];

  const add = (parent, tag, properties = {}) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));
  const card = id => source.parentNode.insertBefore(
    Object.assign(document.createElement("section"), {id, className: "card"}), source);
  const remedyFor = name => REMEDIES.find(([pattern]) => pattern.test(name))?.[1];

  const frames = data.frames.map(([parent, name, kind, weight]) =>
    ({parent, name: data.names[name], kind: KINDS[kind], weight, children: []}));
  const root = frames[0];
  root.parent = null;
  for (const frame of frames.slice(1))
    (frame.parent = frames[frame.parent]).children.push(frame);
  for (const frame of frames)
    frame.children.sort((a, b) => a.name < b.name ? -1 : 1);

  const share = weight => root.weight ? `${(100 * weight / root.weight).toFixed(1)}%` : "-";
  function amount(weight) {
    const seconds = {ns: 1e-9, us: 1e-6, ms: 1e-3}[data.unit];
    const [step, names] = seconds ? [1000, ["ns", "us", "ms", "s"]] : [1024, ["B", "KiB", "MiB", "GiB", "TiB"]];
    if (!seconds && data.unit !== "bytes")
      return weight.toLocaleString("en");
    let number = seconds ? weight * seconds * 1e9 : weight, index = 0;
    for (; number >= step && index < names.length - 1; ++index)
      number /= step;
    return `${+number.toPrecision(3)} ${names[index]}`;
  }

  function drawFlameGraph() {
    const section = card("flame");
    const tools = add(section, "div", {className: "tools"});
    add(tools, "h2", {textContent: "Flame graph"});
    const legend = (className, text) => add(tools, "span", {textContent: text})
      .prepend(Object.assign(document.createElement("i"), {className}));
    for (const kind of ["user", "kernel"])
      if (frames.some(frame => frame.kind === kind))
        legend(kind, kind);
    if (frames.some(frame => frame.kind !== "key" && remedyFor(frame.name)))
      legend("user nameless", "no name");
    const found = add(tools, "span", {className: "found", role: "status"});
    const search = add(tools, "input", {type: "search", placeholder: "Search", ariaLabel: "Search frames"});
    const area = add(add(section, "div", {className: "window"}), "div", {className: "frames"});
    const help = "Callers are above their callees. Click a frame to zoom, and the top one to zoom out." +
      (data.leftOut ? ` The ${data.leftOut.toLocaleString("en")} smallest frames are left out.` : "");
    const detail = add(section, "p", {className: "detail", textContent: help});
    let focus = root;

    const matches = frame => search.value !== "" && frame !== root &&
      frame.name.toLowerCase().includes(search.value.toLowerCase());
    const matched = frame => matches(frame) ? frame.weight
      : frame.children.reduce((sum, child) => sum + matched(child), 0);

    function place(frame, depth, left, width, isAbove) {
      const remedy = frame.kind === "key" ? undefined : remedyFor(frame.name);
      const text = `${frame.name}: ${amount(frame.weight)}${data.unit === "events" ? " events" : ""}, ` +
        share(frame.weight) + (remedy ? `\n${remedy}` : "");
      const button = add(area, "button", {
        textContent: width * area.clientWidth > 24 ? frame.name : "",
        title: text,
        className: [frame.kind, remedy && "nameless", matches(frame) && "match", isAbove && "above"]
          .filter(Boolean).join(" "),
        onclick: () => { focus = frame; draw().focus({preventScroll: true}); },
        onmouseenter: () => detail.textContent = text,
        onmouseleave: () => detail.textContent = help,
      });
      const hash = [...frame.name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 997, 0);
      button.style.cssText =
        `top:${depth * ROW}px;left:${100 * left}%;width:${100 * width}%;--lift:${hash % 13 - 5}%`;
      return button;
    }

    // Returns the button of the frame that is zoomed to.
    function draw() {
      const narrowest = focus.weight / Math.max(area.clientWidth, 300);
      area.replaceChildren();
      const above = [];
      for (let frame = focus.parent; frame; frame = frame.parent)
        above.unshift(frame);
      above.forEach((frame, depth) => place(frame, depth, 0, 1, true));
      let rows = 0;
      const descend = (frame, depth, before) => {
        rows = Math.max(rows, depth + 1);
        const button = place(frame, depth, before / focus.weight, frame.weight / focus.weight);
        for (const child of frame.children) {
          if (child.weight >= narrowest)
            descend(child, depth + 1, before);
          before += child.weight;
        }
        return button;
      };
      const button = descend(focus, above.length, 0);
      area.style.height = `${rows * ROW}px`;
      found.textContent = search.value === "" ? "" : `matched ${share(matched(root))}`;
      return button;
    }

    search.oninput = draw;
    section.onkeydown = event => {
      if (event.key === "Escape") {
        focus = root;
        search.value = "";
        draw();
      }
    };
    addEventListener("resize", draw);
    draw();
  }

  function drawFunctions() {
    const section = card("functions");
    add(add(section, "h2", {textContent: "Top functions "}), "small",
        {textContent: "click one for its callers and callees"});
    const table = add(add(section, "div", {className: "scroll"}), "table");
    const titles = ["self", "self%", "total", ...(data.hasCalls ? ["calls"] : ["total%"]), "function"];
    const heading = add(add(table, "thead"), "tr");
    for (const title of titles)
      add(heading, "th", {textContent: title});
    const body = add(table, "tbody");
    const line = ([, self, total, calls], properties) => {
      const row = add(body, "tr", properties);
      for (const text of [amount(self), share(self), amount(total), data.hasCalls ? calls : share(total)])
        add(row, "td", {textContent: text});
      return add(row, "td");
    };
    for (const [own, callers, callees] of data.functions) {
      const name = data.names[own[0]];
      const button = add(line(own), "button", {textContent: name, title: remedyFor(name) ?? "", ariaExpanded: false});
      const neighbours = [["from", callers], ["to", callees]].flatMap(([word, lines]) => lines.map(one => {
        const cell = line(one, {className: "neighbour", hidden: true});
        cell.textContent = `${word} ${data.names[one[0]]}`;
        return cell.parentNode;
      }));
      button.onclick = () => {
        button.ariaExpanded = button.ariaExpanded !== "true";
        neighbours.forEach(row => row.hidden = !row.hidden);
      };
    }
  }

  if (frames.length > 1)
    drawFlameGraph();
  drawFunctions();
})();
