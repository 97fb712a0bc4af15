// @ts-check
/* A function's source or assembly, with its heat. As everywhere in the page, shares are of all chosen samples. */
/* global NONE, element, baseName, count, percent, sampleCount, shortName, numberCell, headingRow */
/* exported Listing */

/**
 * @typedef {{weight: number, count: number, total: number}} LineHeat
 * @typedef {LineHeat & {key: number, lines: Map<number, LineHeat>}} Block
 */

const LINES_AROUND = 3;
const LONGEST_GAP_SHOWN = 12;
const MOST_BLOCKS = 8;

/**
 * @param {LineHeat} heat
 * @param {Amount} amount
 * @param {boolean} isSelf
 */
function addTo(heat, amount, isSelf) {
  heat.total += amount.weight;
  heat.weight += isSelf ? amount.weight : 0;
  heat.count += isSelf ? amount.count : 0;
}

/** Adds up samples by two keys, such as file and line. */
class Heat {
  constructor() {
    /** @type {Map<number, Block>} */
    this.blocks = new Map();
    this.hottest = 0;
  }

  /**
   * @param {number} key
   * @param {number} line
   * @param {Amount} amount
   * @param {boolean} isSelf It is false if the line only made the call.
   */
  add(key, line, amount, isSelf) {
    const block = this.blocks.get(key) || { key, weight: 0, count: 0, total: 0, lines: new Map() };
    const spot = block.lines.get(line) || { weight: 0, count: 0, total: 0 };

    addTo(block, amount, isSelf);
    addTo(spot, amount, isSelf);
    this.hottest = Math.max(this.hottest, spot.total);
    block.lines.set(line, spot);
    this.blocks.set(key, block);
  }

  sorted() {
    return [...this.blocks.values()].sort((a, b) => b.total - a.total);
  }
}

class Listing {
  /**
   * @param {PageProfile} profile
   * @param {View} view
   * @param {number} id
   */
  constructor(profile, view, id) {
    this.profile = profile;
    this.amounts = view.amounts;
    this.id = id;
  }

  /** @param {(sample: number, amount: Amount) => void} visit */
  eachSample(visit) {
    const { weight, count: counts } = this.profile.samples;

    for (let sample = 0; sample < weight.length; sample++) {
      if (this.amounts.partOf(sample))
        visit(sample, { weight: weight[sample], count: counts[sample] });
    }
  }

  /** Inlined code counts at the line of its call. It is added up a second time, by its own lines. */
  sourceHeat() {
    const { sourceLines, locations, samples, tree } = this.profile;
    const placesOf = this.profile.placeFinder(this.id);
    const own = new Heat();
    const inlined = new Heat();

    this.eachSample((sample, amount) => {
      const places = placesOf(sample);
      const isOwn = this.profile.isInCodeOf(sample, this.id);
      const location = samples.location[sample];

      places.forEach((place, index) =>
        own.add(sourceLines.file[place], sourceLines.line[place], amount, isOwn && index === 0));
      if (isOwn && !places.length)
        own.add(NONE, 0, amount, true);
      if (isOwn && tree.function[samples.node[sample]] !== this.id && location !== NONE &&
          locations.file[location] !== NONE)
        inlined.add(locations.file[location], locations.line[location], amount, true);
    });
    return { own, inlined };
  }

  source() {
    const { functions } = this.profile;
    const { own, inlined } = this.sourceHeat();
    const isHome = (/** @type {Block} */ block) => Number(block.key === functions.file[this.id]);
    const blocks = own.sorted().sort((a, b) => isHome(b) - isHome(a));

    if (!blocks.length)
      return [element("p", {}, `No source here: ${this.profile.whyNoSource(this.id)}`)];
    return [
      ...this.tables(blocks, "source", block => this.sourceTable(own, block, true)),
      ...inlined.blocks.size ? [element("h3", {}, "The code that is inlined at those lines")] : [],
      ...this.tables(inlined.sorted(), "source", block => this.sourceTable(inlined, block, false)),
    ];
  }

  assembly() {
    const { locations, samples } = this.profile;
    const heat = new Heat();

    this.eachSample((sample, amount) => {
      const location = samples.location[sample];

      if (this.profile.isInCodeOf(sample, this.id))
        heat.add(location === NONE ? NONE : locations.listing[location], locations.instruction[location], amount, true);
    });
    if (!heat.blocks.size)
      return [element("p", {}, "It has no samples of its own here; see its callees.")];
    return this.tables(heat.sorted(), "assembly", block => this.assemblyTable(heat, block));
  }

  /**
   * @param {Block[]} blocks
   * @param {"source" | "assembly"} kind
   * @param {(block: Block) => HTMLElement} tableOf
   */
  tables(blocks, kind, tableOf) {
    const why = kind === "source" ? this.profile.whyNoSource(this.id) : this.profile.whyNoAssembly(this.id);
    const hidden = blocks.slice(MOST_BLOCKS).reduce((sum, block) => sum + block.count, 0);

    return [
      ...blocks.slice(0, MOST_BLOCKS).map(block => block.key === NONE ?
        element("p", {}, `No ${kind} here for ${sampleCount(block.count)}: ${why}`) : tableOf(block)),
      ...hidden ? [element("p", {}, `Other places have ${sampleCount(hidden)}.`)] : [],
    ];
  }

  /**
   * The title is in the heading, which stays in view.
   * @param {(string | Node)[]} title
   * @param {string[][]} columns Those after the self and its samples.
   * @param {HTMLElement[]} rows
   */
  table(title, columns, rows) {
    const headings = [["Self", "number"], ["Samples", "number"], ...columns];
    const name = element("th", { colSpan: headings.length, className: "file" }, element("div", {}, ...title));

    return element("table", { className: "code" }, element("thead", {}, element("tr", {}, name), headingRow(headings)),
                   element("tbody", {}, ...rows));
  }

  /**
   * @param {Heat} heat
   * @param {LineHeat | undefined} spot
   * @param {HTMLElement[]} cells
   */
  row(heat, spot, cells) {
    const hasSelf = spot && spot.count;
    const row = element("tr", {}, numberCell(hasSelf ? percent(spot.weight, this.amounts.weight) : ""),
                        numberCell(hasSelf ? count(spot.count) : ""), ...cells);

    if (spot) {
      row.className = spot.total === heat.hottest ? "hottest" : "hot";
      row.style.background = `rgb(var(--heat) / ${0.06 + 0.44 * spot.total / heat.hottest})`;
    }
    return row;
  }

  /**
   * Returns the numbers of the lines to show, with NONE for each gap.
   * @param {Block} block
   * @param {boolean} isOwn
   */
  linesToShow(block, isOwn) {
    const { functions, files } = this.profile;
    const around = this.profile.hasText(block.key) ? LINES_AROUND : 0;
    const wanted = [...block.lines.keys()];
    const shown = [];
    let next = -Infinity;

    if (isOwn && functions.file[this.id] === block.key)
      wanted.push(functions.line[this.id]);
    for (const line of wanted.sort((a, b) => a - b)) {
      if (line - around > next + (around && LONGEST_GAP_SHOWN)) {
        if (shown.length && around)
          shown.push(NONE);
        next = line - around;
      }
      for (; next <= line + around; next++) {
        if (next in files[block.key].lines || block.lines.has(next))
          shown.push(next);
      }
    }
    return shown;
  }

  /**
   * @param {Heat} heat
   * @param {Block} block
   * @param {boolean} isOwn
   */
  sourceTable(heat, block, isOwn) {
    const { path, problem, lines } = this.profile.files[block.key];
    const hasTotal = isOwn && this.profile.hasStacks;
    const rows = this.linesToShow(block, isOwn).map(line => {
      const spot = block.lines.get(line);

      return this.row(heat, spot, [
        ...hasTotal ? [numberCell(spot ? percent(spot.total, this.amounts.weight) : "")] : [],
        element("td", { className: "place" }, line === NONE ? "⋮" : String(line)),
        element("td", {}, lines[line] || "")]);
    });
    const folder = path.slice(0, -baseName(path).length);

    return this.table([folder, element("strong", {}, baseName(path)), problem ? `: ${problem}` : ""],
                      [...hasTotal ? [["Total", "number"]] : [], ["Line", "number"], ["Source", ""]], rows);
  }

  /**
   * @param {Heat} heat
   * @param {Block} block
   */
  assemblyTable(heat, block) {
    const listing = this.profile.listings[block.key];
    const places = listing.file.map(
      (file, index) => file === NONE ? "" : `${baseName(this.profile.files[file].path)}:${listing.line[index]}`);
    const rows = listing.text.map((text, index) => this.row(heat, block.lines.get(index), [
      element("td", { className: "place" }, listing.address[index]), element("td", {}, text),
      element("td", { className: "place" }, places[index] === places[index - 1] ? "" : places[index])]));

    return this.table([element("strong", { title: listing.name }, shortName(listing.name))],
                      [["Address", "number"], ["Instruction", ""], ["Line", "number"]], rows);
  }
}
