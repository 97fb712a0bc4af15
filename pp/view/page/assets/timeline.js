/* Weight over time, stacked by application. A range is a pair of slices, both inside it. */
/* global byId, element, swatch, colour, fitCanvas, showTooltip, hideTooltip */
/* global sampleCount, clockTime, isShortcut */
/* exported Timeline */

const NAMED_SERIES = 6;
const MOST_MARK_BUTTONS = 50;
const AXIS_HEIGHT = 18;
const TICK_SPACING = 110;
const FINGER_SLACK = 8;
const LONGEST_RELATIVE_AXIS = 10 * 60e3;

class Timeline {
  constructor(profile, onSelect) {
    this.profile = profile;
    this.slices = profile.slices;
    this.start = this.slices.start[0];
    this.span = Math.max(Math.max(...this.slices.end) - this.start, 1);
    this.hasDates = new Date(this.start).toDateString() !== new Date(this.start + this.span - 1).toDateString();
    this.onSelect = onSelect;
    this.canvas = byId("timeline");
    this.anchor = null;
    this.drag = null;
    this.canvas.addEventListener("pointerdown", event => this.beginDrag(event));
    this.canvas.addEventListener("pointermove", event => this.move(event));
    this.canvas.addEventListener("pointerup", () => this.endDrag());
    this.canvas.addEventListener("pointercancel", () => this.cancelDrag());
    this.canvas.addEventListener("contextmenu", () => this.cancelDrag());
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.canvas.addEventListener("keydown", event => this.press(event));
    byId("marks").replaceChildren(...profile.marks.slice(0, MOST_MARK_BUTTONS).map(mark => this.markButton(mark)));
  }

  /** @param {Mark} mark */
  markButton(mark) {
    const button = element("button", { type: "button", title: "Select the time of this mark" }, mark.text);
    const middle = (mark.start + mark.end) / 2;

    // Times are whole milliseconds, so a neighbouring slice may seem to overlap by one.
    button.addEventListener("click", () => this.onSelect(
      this.rangeBetween(Math.min(mark.start + 1, middle), Math.max(mark.end - 1, middle))));
    return element("li", {}, button);
  }

  /** isChosen must apply every filter except the range of time. */
  addUp(isChosen) {
    const { samples, tree } = this.profile;
    const byRoot = new Map();

    for (let sample = 0; sample < samples.node.length; sample++) {
      const root = tree.root[samples.node[sample]];

      if (!isChosen(sample))
        continue;
      if (!byRoot.has(root))
        byRoot.set(root, this.newSeries(this.profile.shortNameOf(tree.function[root])));

      const series = byRoot.get(root);

      series.weight += samples.weight[sample];
      series.weights[samples.slice[sample]] += samples.weight[sample];
      series.counts[samples.slice[sample]] += samples.count[sample];
    }
    this.series = [...byRoot.values()].sort((a, b) => b.weight - a.weight);
    if (this.series.length > NAMED_SERIES + 1)
      this.series.push(this.merge(this.series.splice(NAMED_SERIES)));
    byId("applications").replaceChildren(...this.series.map(
      (series, index) => element("li", {}, swatch(`series-${index}`), series.name)));
  }

  newSeries(name) {
    const length = this.slices.start.length;

    return { name, weight: 0, weights: new Float64Array(length), counts: new Float64Array(length) };
  }

  merge(parts) {
    const merged = this.newSeries(`${parts.length} others`);

    for (const part of parts) {
      part.weights.forEach((weight, slice) => { merged.weights[slice] += weight; });
      part.counts.forEach((samples, slice) => { merged.counts[slice] += samples; });
    }
    return merged;
  }

  timeText(time) {
    if (this.span <= LONGEST_RELATIVE_AXIS)
      return `${(time - this.start) / 1000} s`;
    return clockTime(time, this.hasDates);
  }

  rangeText([from, to]) {
    return `${this.timeText(this.slices.start[from])} to ${this.timeText(this.slices.end[to])}`;
  }

  xOf(time) {
    return (time - this.start) / this.span * this.canvas.clientWidth;
  }

  timeAt(event) {
    return this.start + event.offsetX / this.canvas.clientWidth * this.span;
  }

  /** Returns null if no slice lies between the two times. Windows without samples have no slice. */
  rangeBetween(one, other) {
    const from = this.slices.end.findIndex(end => end > Math.min(one, other));
    const to = this.slices.start.findLastIndex(start => start <= Math.max(one, other));

    return from >= 0 && from <= to ? [from, to] : null;
  }

  show(range) {
    this.range = range;
    this.paint();
  }

  /** Slices differ in length, so a bar's height is a rate. A very short one must not set the scale. */
  paintBars(context, height) {
    const { start, end } = this.slices;
    const lengths = start.map((time, slice) => end[slice] - time);
    const shortest = [...lengths].sort((a, b) => a - b)[lengths.length >> 1] / 4 || 1;
    const rateOf = (series, slice) => series.weights[slice] / Math.max(lengths[slice], shortest);
    const highest = Math.max(...start.map(
      (_, slice) => this.series.reduce((sum, series) => sum + rateOf(series, slice), 0)));
    const colours = this.series.map((_, index) => colour(`series-${index}`));

    start.forEach((time, slice) => {
      const x = this.xOf(time);
      const width = this.xOf(end[slice]) - x;
      const isInside = !this.range || (slice >= this.range[0] && slice <= this.range[1]);
      let y = height;

      context.globalAlpha = isInside ? 1 : 0.25;
      this.series.forEach((series, index) => {
        const part = rateOf(series, slice) / (highest || 1) * (height - 4);

        y -= part;
        context.fillStyle = colours[index];
        context.fillRect(x, y, Math.max(width > 4 ? width - 1 : width, 1), part);
      });
    });
    context.globalAlpha = 1;
  }

  paintAxis(context, height) {
    const width = this.canvas.clientWidth;
    const wanted = this.span * TICK_SPACING / width * (this.hasDates ? 1.5 : 1);
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 10e3, 30e3, 60e3, 120e3, 300e3,
                   600e3, 1800e3, 3600e3, 3 * 3600e3, 6 * 3600e3, 12 * 3600e3, 86400e3];
    const step = steps.find(length => length >= wanted) || Math.ceil(wanted / 86400e3) * 86400e3;
    const zone = new Date(this.start).getTimezoneOffset() * 60e3;
    const first = this.span <= LONGEST_RELATIVE_AXIS ? this.start : Math.ceil((this.start - zone) / step) * step + zone;

    context.fillStyle = colour("faint");
    for (let time = first; time < this.start + this.span; time += step) {
      const text = this.timeText(time);

      context.fillRect(this.xOf(time), height, 1, 5);
      if (this.xOf(time) + 4 + context.measureText(text).width < width)
        context.fillText(text, this.xOf(time) + 4, height + AXIS_HEIGHT / 2 + 1);
    }
  }

  paintMarks(context, height) {
    for (const { text, start, end } of this.profile.marks) {
      const x = this.xOf(start);
      const width = Math.min(context.measureText(text).width + 8, this.xOf(end) - x);

      context.save();
      context.beginPath();
      context.rect(x, 0, Math.max(width, 1), height);
      context.clip();
      context.fillStyle = colour("card");
      context.fillRect(x, 0, width, AXIS_HEIGHT);
      context.fillStyle = colour("text");
      context.fillRect(x, 0, 1, height);
      context.fillText(text, x + 4, AXIS_HEIGHT / 2);
      context.restore();
    }
  }

  paint() {
    const context = fitCanvas(this.canvas);
    const height = this.canvas.clientHeight - AXIS_HEIGHT;

    if (this.range) {
      const left = this.xOf(this.slices.start[this.range[0]]);

      context.fillStyle = colour("chosen");
      context.fillRect(left, 0, this.xOf(this.slices.end[this.range[1]]) - left, height);
    }
    this.paintBars(context, height);
    this.paintMarks(context, height);
    this.paintAxis(context, height);
  }

  extendTo(slice) {
    this.edge = slice;
    this.show([Math.min(this.anchor, slice), Math.max(this.anchor, slice)]);
  }

  /** A finger may be about to scroll, so nothing is shown as selected until it moves sideways or lifts. */
  beginDrag(event) {
    if (event.button !== 0 || !event.isPrimary) {
      this.cancelDrag();
      return;
    }
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = { start: this.timeAt(event), end: this.timeAt(event), x: event.clientX, y: event.clientY,
                  isUndecided: event.pointerType !== "mouse", before: this.range };
    this.continueDrag(event);
    hideTooltip();
  }

  continueDrag(event) {
    const { drag } = this;
    const across = Math.abs(event.clientX - drag.x);
    const down = Math.abs(event.clientY - drag.y);

    if (drag.isUndecided && down > Math.max(across, FINGER_SLACK)) {
      this.cancelDrag();
    } else if (!drag.isUndecided || across > FINGER_SLACK) {
      drag.isUndecided = false;
      drag.end = this.timeAt(event);
      this.show(this.rangeBetween(drag.start, drag.end));
    }
  }

  move(event) {
    const time = this.timeAt(event);
    const [slice] = this.rangeBetween(time, time) || [];

    if (this.drag)
      this.continueDrag(event);
    else if (slice === undefined)
      hideTooltip();
    else
      showTooltip(event, this.rangeText([slice, slice]),
                  this.series.filter(series => series.counts[slice])
                    .map(series => `${series.name}: ${sampleCount(series.counts[slice])}`));
  }

  endDrag() {
    if (this.drag)
      this.onSelect(this.rangeBetween(this.drag.start, this.drag.end));
    this.drag = null;
  }

  cancelDrag() {
    if (this.drag)
      this.show(this.drag.before);
    this.drag = null;
  }

  press(event) {
    const last = this.slices.start.length - 1;
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];

    if (event.key === "Escape" && this.drag)
      this.cancelDrag();
    else if (event.key === "Escape")
      this.onSelect(null);
    if (!step || isShortcut(event))
      return;
    if (!this.range || !this.range.includes(this.anchor) || !this.range.includes(this.edge))
      [this.anchor, this.edge] = this.range || [0, -1];

    const slice = Math.min(Math.max(this.edge + step, 0), last);

    if (!event.shiftKey)
      this.anchor = slice;
    this.extendTo(slice);
    this.onSelect(this.range);
    event.preventDefault();
  }
}
