/* The chosen function: its source and assembly with their heat, and its callers and callees. */
/* global NONE, byId, element, baseName, count, percent, neighbours */
/* global functionRow, numberCell, headingRow */
/* global sampleCount */
/* exported Detail */

const LINES_AROUND = 3;
const LONGEST_GAP_SHOWN = 12;
const MOST_NEIGHBOURS = 200;
const MOST_BLOCKS = 8;

/** Adds up samples by two keys, such as file and line. The hottest block comes first. */
class Heat {
  constructor() {
    this.blocks = new Map();
    this.weight = 0;
    this.hottest = 0;
  }

  add(key, place, weight, samples) {
    const block = this.blocks.get(key) || { key, weight: 0, count: 0, places: new Map() };
    const spot = block.places.get(place) || { weight: 0, count: 0 };

    for (const amount of [block, spot]) {
      amount.weight += weight;
      amount.count += samples;
    }
    this.weight += weight;
    this.hottest = Math.max(this.hottest, spot.weight);
    block.places.set(place, spot);
    this.blocks.set(key, block);
  }

  sorted() {
    return [...this.blocks.values()].sort((a, b) => b.weight - a.weight);
  }

  row(spot, place, ...texts) {
    const row = element("tr", {},
                        numberCell(spot ? percent(spot.weight, this.weight) : ""),
                        numberCell(spot ? count(spot.count) : "", "minor"),
                        element("td", { className: "place" }, place),
                        ...texts);

    if (spot) {
      row.className = spot.weight === this.hottest ? "hottest" : "hot";
      row.style.background = `rgb(var(--heat) / ${0.06 + 0.44 * spot.weight / this.hottest})`;
    }
    return row;
  }
}

class Detail {
  constructor(profile, onChoose, onTab) {
    this.profile = profile;
    this.onChoose = onChoose;
    this.tabs = [...byId("tabs").children];
    this.tabs.forEach((tab, index) => {
      tab.addEventListener("click", () => onTab(tab.dataset.tab));
      tab.addEventListener("keydown", event => {
        const next = this.tabs[index + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] || NaN)];

        if (next) {
          next.focus();
          next.click();
        }
      });
    });
  }

  show(view, id, tab) {
    const panel = byId("panel");

    for (const button of this.tabs)
      button.setAttribute("aria-selected", button.dataset.tab === tab);
    this.showHeading(view, id);
    if (id === NONE)
      panel.replaceChildren(element("p", {}, "No function has samples here."));
    else if (tab === "calls")
      panel.replaceChildren(...this.calls(view, id));
    else
      panel.replaceChildren(...this.code(view, id, tab));

    const hottest = panel.querySelector(".hottest");

    panel.scrollTop = 0;
    if (hottest)
      panel.scrollTop = hottest.getBoundingClientRect().top - panel.getBoundingClientRect().top -
                        panel.clientHeight / 2;
  }

  showHeading({ totals, amounts }, id) {
    const { profile } = this;

    byId("chosen").textContent = id === NONE ? "No function" : profile.shortNameOf(id);
    byId("chosen").title = id === NONE ? "" : profile.nameOf(id);
    byId("chosen-facts").textContent = id === NONE ? "" : [
      `self ${percent(totals.selfWeight[id], amounts.weight)}`,
      `total ${percent(totals.totalWeight[id], amounts.weight)}`,
      profile.imageOf(id),
    ].join(" · ");
  }

  calls(view, id) {
    const { callers, callees } = neighbours(this.profile.tree, view.amounts, id);
    const whole = view.totals.totalWeight[id];
    const list = (title, arcs) => element(
      "table", { id: title.toLowerCase() },
      headingRow([["Share", "number"], ["Samples", "number"], [title, "name"], ["", "image"]]),
      ...arcs.slice(0, MOST_NEIGHBOURS).map(arc => functionRow(
        this.profile, arc.id, [numberCell(percent(arc.weight, whole)), numberCell(count(arc.count))],
        this.onChoose)));

    if (!this.profile.hasStacks)
      return [element("p", {}, "This recording has no call stacks. Record with operf -g.")];
    return [list("Callers", callers), element("h3"), list("Callees", callees)];
  }

  /**
   * Adds up the function's own samples, and those of the functions inlined into it. A script's
   * function also has those of the native code that it calls.
   */
  heatOf({ amounts }, id, keys, places) {
    const { tree, samples, functions } = this.profile;
    const isScript = functions.kind[id] === "script";
    const isNative = node => functions.kind[tree.function[node]] !== "script";
    const countsForCaller = node => isScript ? isNative(node) && tree.parent[node] !== NONE :
      tree.isInlined[node];
    const heat = new Heat();

    for (let sample = 0; sample < samples.node.length; sample++) {
      const location = (isScript ? samples.scriptLocation : samples.location)[sample];
      let node = samples.node[sample];

      while (tree.function[node] !== id && countsForCaller(node))
        node = tree.parent[node];
      if (tree.function[node] === id && amounts.isChosen(sample))
        heat.add(location === NONE ? NONE : keys[location], places[location], samples.weight[sample],
                 samples.count[sample]);
    }
    return heat;
  }

  code(view, id, tab) {
    const { locations } = this.profile;
    const isSource = tab === "source";
    const heat = isSource ? this.heatOf(view, id, locations.file, locations.line) :
      this.heatOf(view, id, locations.listing, locations.instruction);
    const blocks = heat.sorted();
    const hidden = blocks.slice(MOST_BLOCKS).reduce((sum, block) => sum + block.count, 0);

    if (!blocks.length)
      return [element("p", {}, "It has no samples of its own here; see its callees.")];
    return [
      ...blocks.slice(0, MOST_BLOCKS).flatMap(block => {
        if (block.key === NONE)
          return [element("p", {}, `No ${tab} here for ${sampleCount(block.count)}: ` +
                                   this.profile.whyNoCode(id, isSource))];
        return isSource ? this.source(heat, block, id) : this.assembly(heat, block);
      }),
      ...hidden ? [element("p", {}, `${count(hidden)} more samples are in other places.`)] : [],
    ];
  }

  source(heat, block, id) {
    const file = this.profile.files[block.key];
    const { functions } = this.profile;
    const wanted = [...block.places.keys()];
    const rows = [];
    let next = null;

    if (functions.file[id] === block.key)
      wanted.push(functions.line[id]);
    for (const line of wanted.sort((a, b) => a - b)) {
      const around = this.profile.hasText(block.key) ? LINES_AROUND : 0;

      if (next === null || line - around > next + (around && LONGEST_GAP_SHOWN)) {
        if (rows.length && around)
          rows.push(Object.assign(heat.row(null, "⋮", element("td")), { className: "gap" }));
        next = line - around;
      }
      for (; next <= line + around; next++) {
        if (next in file.lines || block.places.has(next))
          rows.push(heat.row(block.places.get(next), String(next), element("td", {}, file.lines[next] || "")));
      }
    }
    return [element("h3", {}, file.problem ? `${file.path}: ${file.problem}` : file.path),
            element("table", { className: "code" }, ...rows)];
  }

  assembly(heat, block) {
    const listing = this.profile.listings[block.key];
    const table = element("table", { className: "code" });
    let lastPlace = "";

    listing.text.forEach((text, index) => {
      const file = this.profile.files[listing.file[index]];
      const place = file ? `${baseName(file.path)}:${listing.line[index]}` : "";

      table.append(heat.row(block.places.get(index), listing.address[index], element("td", {}, text),
                            element("td", { className: "place minor" }, place === lastPlace ? "" : place)));
      lastPlace = place;
    });
    return [element("h3", {}, listing.name), table];
  }
}
