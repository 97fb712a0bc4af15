// @ts-check
/* Sets an old amount beside a new one: in time or events if the two sides allow it, and else as shares. */
/* global element, percent, weightText */
/* exported Comparison, oldPartsFor */

/**
 * @typedef {{comparesTimes: boolean, whyNoTimes: string | null, oldScale: number, newScale: number,
 *            oldText: string, newText: string, scaling: string, oldSlices: Slices}} Sides
 * @typedef {{old: number, now: number, difference: number, isNoise: boolean}} Change
 */

/** 99% of the differences that chance makes are within this many standard errors. */
const NOISE_LIMIT = 2.58;

/**
 * Returns where each slice begins, and where the last ends, as parts of the recorded time.
 * @param {Slices} slices
 */
function sliceEdges({ start, end }) {
  const edges = [0];

  start.forEach((time, slice) => edges.push(edges[slice] + Math.max(end[slice] - time, 1)));
  return edges.map(edge => edge / edges[start.length]);
}

/**
 * A range of the new side is compared with the same part of the old: its first third, say, with the first third.
 * Returns how much of each old slice lies in that part.
 * @param {Slices} slices
 * @param {Slices} oldSlices
 * @param {number[]} range
 */
function oldPartsFor(slices, oldSlices, [first, last]) {
  const edges = sliceEdges(slices);
  const old = sliceEdges(oldSlices);

  return oldSlices.start.map((_, slice) => {
    const overlap = Math.min(old[slice + 1], edges[last + 1]) - Math.max(old[slice], edges[first]);

    return Math.max(overlap, 0) / (old[slice + 1] - old[slice]);
  });
}

/** @param {number} number */
const signOf = number => number > 0 ? "+" : "−";

class Comparison {
  /**
   * @param {PageProfile} profile
   * @param {number} event
   * @param {Amount} oldWhole
   * @param {Amount} whole
   */
  constructor(profile, event, oldWhole, whole) {
    const sides = /** @type {Sides} */ (profile.comparison);

    this.isOfShares = !sides.comparesTimes;
    this.isTime = Boolean(profile.isTime[event]);
    this.unit = this.isTime || this.isOfShares ? "" : ` ${profile.events[event]}`;
    this.oldScale = this.isOfShares ? 1 / (oldWhole.weight || 1) : sides.oldScale;
    this.newScale = this.isOfShares ? 1 / (whole.weight || 1) : sides.newScale;

    // A sample stands for more on a side that is shorter, or has a lower rate.
    this.oldSample = this.oldScale * oldWhole.weight / (oldWhole.count || 1);
    this.newSample = this.newScale * whole.weight / (whole.count || 1);
  }

  /** The words for an increase and a decrease. */
  get directions() {
    if (this.isOfShares)
      return ["larger share", "smaller share"];
    return this.isTime ? ["more time", "less time"] : ["more events", "fewer events"];
  }

  /**
   * @param {Amount} oldAmount
   * @param {Amount} amount
   * @returns {Change}
   */
  change(oldAmount, amount) {
    const old = oldAmount.weight * this.oldScale;
    const now = amount.weight * this.newScale;
    const variance = old * (this.newSample || this.oldSample) + now * (this.oldSample || this.newSample);

    return { old, now, difference: now - old, isNoise: Math.abs(now - old) <= NOISE_LIMIT * Math.sqrt(variance) };
  }

  /** @param {number} value */
  valueText(value) {
    return this.isOfShares ? percent(value, 1) : weightText(value, this.isTime);
  }

  /** @param {Change} change */
  changeText({ old, now, difference, isNoise }) {
    if (Math.abs(difference) <= 1e-9 * old)
      return "no change";

    const size = Math.abs(difference);
    const amount = this.isOfShares ? `${(100 * size).toFixed(2)} points` : this.valueText(size);
    const part = 100 * size / old;

    // A decimal keeps a small change from showing as 0%, and a large one as all.
    const relative = `${signOf(difference)}${part.toFixed(part < 10 || (part > 99 && part < 100) ? 1 : 0)}%`;

    return `${isNoise ? "≈ " : ""}${signOf(difference)}${amount} (${old ? (now ? relative : "gone") : "new"})`;
  }

  /** @param {Change} change */
  sentence(change) {
    return `${this.valueText(change.old)} → ${this.valueText(change.now)}${this.unit}, ${this.changeText(change)}`;
  }

  /** @param {Change} change */
  trend({ difference, isNoise }) {
    if (isNoise)
      return "noise";
    return difference > 0 ? "more" : "less";
  }

  /** @param {Change} change */
  changeCell(change) {
    const cell = element("td", { className: `number change ${this.trend(change)}` },
                         change.old || change.now ? this.changeText(change) : "");

    if (change.isNoise && change.difference)
      cell.setAttribute("aria-description", "within sampling noise");
    return cell;
  }

  /**
   * The cells for the old value, the new one and the change.
   * @param {Change} change
   */
  cells(change) {
    const values = [change.old, change.now].map(value => element("td", { className: "number" }, this.valueText(value)));

    return [...values, this.changeCell(change)];
  }
}
