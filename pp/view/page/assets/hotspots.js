// @ts-check
/*
 * Where to start: the few functions of the user's own that take the most, or have changed the most. Each sample
 * counts for the innermost such function in its stack, so time in a library or in a wait leads to its caller.
 */
/* global NONE, FocusGroup, byId, element, baseName, percent, weightText, functionRow, numberCell, headingRow */
/* exported HotSpots */

/** @typedef {{id: number, label: number, old: Amount, now: Amount, leaves: Map<number, number>}} Spot */

const MOST_SPOTS = 5;
const SMALLEST_SPOT = 0.01;

/**
 * A sample counts for its innermost frame of the highest rank.
 * @param {PageProfile} profile
 * @param {number} id
 */
function rankOf(profile, id) {
  const kind = profile.functions.kind[id];
  const isOwn = profile.functions.isOwn[id];

  if (!profile.isFunction(id))
    return 0;
  if (profile.isState(id))
    return 1;
  if (kind === "kernel" || kind === "unknown")
    return 2;
  if (profile.nameOf(id).startsWith("["))
    return 3;
  if (kind === "script")
    return isOwn ? 6 : 5;
  return isOwn ? 4 : 3;
}

class HotSpots {
  /**
   * @param {PageProfile} profile
   * @param {(id: number) => void} onChoose
   */
  constructor(profile, onChoose) {
    const { tree } = profile;
    const ranks = profile.functions.name.map((_, id) => rankOf(profile, id));

    this.profile = profile;
    this.onChoose = onChoose;
    this.rows = new FocusGroup(byId("spots"), "column");
    this.first = NONE;

    /** By node, the function that its samples count for. */
    this.owners = tree.function.slice();
    for (let node = 0; node < tree.size; node++) {
      const parent = tree.parent[node];

      if (parent !== NONE && ranks[this.owners[parent]] > ranks[this.owners[node]])
        this.owners[node] = this.owners[parent];
    }
  }

  /**
   * Returns the frame that says why a thread did not run, or NONE.
   * @param {number} node
   */
  labelAt(node) {
    const id = this.profile.tree.function[node];

    return this.profile.isState(id) ? id : NONE;
  }

  /** @param {View} view */
  addUp({ amounts, oldAmounts }) {
    const { tree, functions } = this.profile;
    /** @type {Map<number, Spot>} */
    const spots = new Map();

    for (let node = 0; node < tree.size; node++) {
      if (!amounts.selfCount[node] && !(oldAmounts && oldAmounts.selfCount[node]))
        continue;

      const id = this.owners[node];
      const label = this.labelAt(node);
      const key = (label + 1) * functions.name.length + id;
      const spot = spots.get(key) ||
                   { id, label, old: { weight: 0, count: 0 }, now: { weight: 0, count: 0 }, leaves: new Map() };
      const leaf = tree.function[node];

      spot.now.weight += amounts.selfWeight[node];
      spot.now.count += amounts.selfCount[node];
      spot.old.weight += oldAmounts ? oldAmounts.selfWeight[node] : 0;
      spot.old.count += oldAmounts ? oldAmounts.selfCount[node] : 0;
      spot.leaves.set(leaf, (spot.leaves.get(leaf) || 0) + amounts.selfWeight[node]);
      spots.set(key, spot);
    }
    return [...spots.values()];
  }

  /** @param {Spot} spot */
  activityOf({ id, label, now, leaves }) {
    const [leaf, weight] = [...leaves].reduce((most, other) => other[1] > most[1] ? other : most);

    if (label !== NONE)
      return this.profile.nameOf(label).slice(1, -1).replace(/^runnable$/, "waiting for a CPU");
    if (!now.weight)
      return "";
    if (leaf !== id && weight > now.weight / 2)
      return `mostly in ${this.profile.shortNameOf(leaf)}`;
    return (leaves.get(id) || 0) > now.weight / 2 ? "in its own code" : "in what it calls";
  }

  /**
   * Returns a cell for each spot, with the line that has the most of its weight.
   * @param {View} view
   * @param {Spot[]} spots
   */
  lineCells({ amounts }, spots) {
    const { samples, sourceLines, files } = this.profile;
    const finders = spots.map(({ id }) => this.profile.placeFinder(id));
    /** @type {Map<number, number>[]} */
    const weights = spots.map(() => new Map());

    samples.node.forEach((node, sample) => {
      const index = spots.findIndex(({ id, label }) => id === this.owners[node] && label === this.labelAt(node));
      const [place] = index >= 0 && amounts.partOf(sample) ? finders[index](sample) : [];

      if (place !== undefined)
        weights[index].set(place, (weights[index].get(place) || 0) + samples.weight[sample]);
    });
    return weights.map(byPlace => {
      const [hottest] = [...byPlace].sort((a, b) => b[1] - a[1]);

      if (!hottest)
        return element("td", { className: "line" });

      const { path, lines } = files[sourceLines.file[hottest[0]]];
      const line = sourceLines.line[hottest[0]];

      return element("td", { className: "line" }, element("span", {}, `${baseName(path)}:${line} `),
                     (lines[line] || "").trim());
    });
  }

  /** @param {View} view */
  choose(view) {
    const { comparison, amounts } = view;
    const sizeOf = (/** @type {Spot} */ { old, now }) => {
      if (!comparison)
        return now.weight >= SMALLEST_SPOT * amounts.weight ? now.weight : 0;

      const { difference, isNoise } = comparison.change(old, now);

      return isNoise ? 0 : Math.abs(difference);
    };

    return this.addUp(view).filter(sizeOf).sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, MOST_SPOTS);
  }

  /** @param {View} view */
  show(view) {
    const { comparison, amounts, event } = view;
    const isTime = Boolean(this.profile.isTime[event]);
    const spots = this.choose(view);
    const lines = this.lineCells(view, spots);
    const titles = comparison ? ["Old", "New", "Change"] : ["Share", isTime ? "Time" : "Events"];
    const heading = headingRow([
      ...titles.map(title => [title, title === "Change" ? "number change" : "number"]),
      ["Function", "name"], ["Where", "activity"],
      [lines.some(cell => cell.textContent) ? "Hottest line" : "", "line"]]);
    const rows = spots.map((spot, index) => functionRow(
      this.profile, spot.id,
      comparison ? comparison.cells(comparison.change(spot.old, spot.now)) :
        [numberCell(percent(spot.now.weight, amounts.weight)), numberCell(weightText(spot.now.weight, isTime))],
      this.onChoose, [element("td", { className: "activity" }, this.activityOf(spot)), lines[index]]));

    this.first = spots.length ? spots[0].id : NONE;
    this.rows.replace(rows.length ? [element("thead", {}, heading), element("tbody", {}, ...rows)] : []);
    byId("spots-title").textContent = comparison ? "Largest changes" : "Hot spots";
    byId("spots-note").textContent = this.noteFor(view, spots);
  }

  /**
   * @param {View} view
   * @param {Spot[]} spots
   */
  noteFor({ comparison }, spots) {
    if (spots.length && this.profile.hasStacks)
      return "A function here includes the libraries and the kernel code that it calls.";
    if (spots.length)
      return "Record with operf -g to see who calls these.";
    return comparison ? "No function has changed by more than sampling noise." : "No function has 1% or more.";
  }
}
