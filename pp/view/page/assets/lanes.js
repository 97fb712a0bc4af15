// @ts-check
/* The choice of threads, and with wall time a lane for each thread that is coloured by its state. */
/* global byId, element, swatch, colour, fitCanvas, showTooltip, hideTooltip, count, duration */
/* exported Lanes */

/**
 * @typedef {{name: string, pool: string, tid: number, threads: number, isIdle: boolean}} Lane
 * @typedef {{lane: number[], state: number[], slice: number[], weight: number[]}} LaneSamples
 * @typedef {{start: number[], end: number[]}} Slices
 * @typedef {{lanes: Lane[], samples: LaneSamples, slices: Slices}} LaneProfile
 * @typedef {{xOf(time: number): number, timeAt(event: PointerEvent): number,
 *            rangeBetween(one: number, other: number): number[] | null,
 *            rangeText(range: number[]): string}} TimeAxis
 * @typedef {{label: string, choice: string, lanes: number[], weights: Float64Array}} Row
 */

const STATES = ["running", "runnable", "waiting"];
const LANE_HEIGHT = 18;

/** @param {Lane} lane */
function laneLabel({ name, tid, threads }) {
  if (threads > 1)
    return `${name} (${count(threads)} threads)`;
  return tid ? `${name} (${tid})` : name;
}

class Lanes {
  /**
   * @param {LaneProfile} profile
   * @param {TimeAxis} axis
   * @param {(choice: string) => void} onChoose
   */
  constructor(profile, axis, onChoose) {
    const idle = profile.lanes.filter(lane => lane.isIdle);

    this.profile = profile;
    this.axis = axis;

    // If no thread ran, as in a deadlock, then the idle ones are what there is to see.
    this.foldsIdle = idle.length > 0 && idle.length < profile.lanes.length;
    this.idleThreads = idle.reduce((sum, lane) => sum + lane.threads, 0);
    /** @type {Row[]} */
    this.rows = [];
    this.choice = "";
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
    this.canvas.addEventListener("pointermove", event => this.describe(event));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("click", event => {
      const row = this.rowAt(event);

      onChoose(row && row.choice !== this.choice ? row.choice : "");
    });
    byId("states").append(...STATES.map(state => element("li", {}, swatch(state), state)));
  }

  /** A choice is "", "all", "idle", "pool:" and a name, or the index of a lane. */
  options() {
    const { lanes } = this.profile;
    const pools = new Set(lanes.filter(lane => lane.pool !== lane.name).map(lane => lane.pool));
    const groups = this.foldsIdle ? [["those that ran", ""], ["all", "all"], ["those that never ran", "idle"]] :
      [["all", ""]];

    return [...groups, ...[...pools].map(pool => [pool, `pool:${pool}`]),
            ...lanes.map((lane, index) => [laneLabel(lane), String(index)])]
      .map(([label, choice]) => new Option(label, choice));
  }

  /**
   * Returns for each lane whether the choice takes it in.
   * @param {string} choice
   */
  chosenBy(choice) {
    return this.profile.lanes.map((lane, index) => {
      if (choice === "" || choice === "idle")
        return !this.foldsIdle || lane.isIdle === (choice === "idle");
      return choice === "all" || choice === `pool:${lane.pool}` || choice === String(index);
    });
  }

  /** @returns {Row[]} */
  emptyRows() {
    const { lanes, slices } = this.profile;
    const indexes = [...lanes.keys()];
    const isFolded = (/** @type {number} */ index) => this.foldsIdle && lanes[index].isIdle;
    const rows = indexes.filter(index => !isFolded(index)).map(
      index => ({ label: laneLabel(lanes[index]), choice: String(index), lanes: [index] }));

    if (this.foldsIdle)
      rows.push({ label: `never ran (${count(this.idleThreads)})`, choice: "idle", lanes: indexes.filter(isFolded) });
    return rows.map(row => ({ ...row, weights: new Float64Array(slices.start.length * STATES.length) }));
  }

  /** @param {(sample: number) => boolean} isChosen It must leave out no thread and no time. */
  addUp(isChosen) {
    const { samples } = this.profile;
    const rows = this.emptyRows();
    /** @type {Float64Array[]} */
    const weightsOf = [];

    for (const row of rows)
      row.lanes.forEach(lane => { weightsOf[lane] = row.weights; });
    samples.lane.forEach((lane, sample) => {
      if (rows.length && isChosen(sample))
        weightsOf[lane][samples.slice[sample] * STATES.length + samples.state[sample]] += samples.weight[sample];
    });
    this.rows = rows.filter(row => row.weights.some(weight => weight > 0));
  }

  /**
   * @param {Row} row
   * @param {number} slice
   */
  weightsIn(row, slice) {
    return [...row.weights.subarray(slice * STATES.length, (slice + 1) * STATES.length)];
  }

  /**
   * A slice is filled from the left by the states' shares. It is short if the thread did not live through it.
   * @param {CanvasRenderingContext2D} context
   * @param {Row} row
   * @param {number} top
   * @param {string[]} colours
   */
  paintRow(context, row, top, colours) {
    const { start, end } = this.profile.slices;

    start.forEach((time, slice) => {
      const weights = this.weightsIn(row, slice);
      const whole = Math.max(weights.reduce((sum, weight) => sum + weight), (end[slice] - time) * 1e6, 1);
      const width = this.axis.xOf(end[slice]) - this.axis.xOf(time);
      let x = this.axis.xOf(time);

      weights.forEach((weight, state) => {
        context.fillStyle = colours[state];
        context.fillRect(x, top, weight / whole * width, LANE_HEIGHT - 2);
        x += weight / whole * width;
      });
    });
  }

  /** @param {string} choice */
  show(choice) {
    this.choice = choice;
    this.canvas.style.height = `${this.rows.length * LANE_HEIGHT}px`;

    const context = fitCanvas(this.canvas);
    const colours = STATES.map(colour);
    const textColour = colour("frame-text");
    const chosen = this.chosenBy(choice);

    this.rows.forEach((row, index) => {
      context.globalAlpha = row.lanes.some(lane => chosen[lane]) ? 1 : 0.35;
      this.paintRow(context, row, index * LANE_HEIGHT, colours);
      context.globalAlpha = 1;
      context.fillStyle = textColour;
      context.fillText(row.label, 4, (index + 0.5) * LANE_HEIGHT - 1);
    });
  }

  /** @param {MouseEvent} event */
  rowAt(event) {
    return this.rows[Math.floor(event.offsetY / LANE_HEIGHT)];
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const row = this.rowAt(event);
    const time = this.axis.timeAt(event);
    const range = this.axis.rangeBetween(time, time);

    if (!row || !range) {
      hideTooltip();
      return;
    }
    showTooltip(event, row.label, [this.axis.rangeText([range[0], range[0]]), ...this.weightsIn(row, range[0]).map(
      (weight, state) => `${STATES[state]}: ${duration(weight / 1e6)}`)]);
  }
}
