/* The flame graph, with its root at the top. The canvas covers only the rows that are in view. */
/* global NONE, byId, colour, fitCanvas, showTooltip, hideTooltip, count, sampleCount, percent */
/* global weightText, isShortcut */
/* exported Flame */

const ROW = 18;
const TALLEST_FLAME = 30 * ROW;
const NARROWEST_FRAME = 0.6;
const NARROWEST_LABEL = 28;

/* An amount that changes by this much of itself gets the full red or blue. */
const FULL_CHANGE = 0.5;
const FAINTEST_CHANGE = 0.2;

function mix(from, to, part) {
  const channel = (hex, at) => parseInt(hex.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map(at => channel(from, at) + part * (channel(to, at) - channel(from, at)));

  return `rgb(${mixed.map(Math.round)})`;
}

class Flame {
  constructor(profile, onZoom) {
    this.profile = profile;
    this.onZoom = onZoom;
    this.canvas = byId("flame");
    this.view = byId("flame-view");
    this.rows = [];
    this.cursor = null;
    this.view.addEventListener("scroll", () => this.paint());
    this.canvas.addEventListener("mousemove", event => this.hover(event));
    this.canvas.addEventListener("mouseleave", hideTooltip);
    this.canvas.addEventListener("click", event => this.zoomTo(this.frameAt(event)));
    this.canvas.addEventListener("keydown", event => this.press(event));
    this.canvas.addEventListener("focus", () => this.paint());
    this.canvas.addEventListener("blur", () => this.paint());
  }

  /** matches has a flag for each function, and is null if there is no search. */
  show(root, path, matches) {
    const zoomed = root.follow(path);
    const cursor = zoomed === this.zoomed ? this.cursor : zoomed;

    this.root = root;
    this.zoomed = zoomed;
    this.matches = matches;
    this.layOut();
    this.moveCursor(cursor);
  }

  /** In a comparison it is enough to pass on one side. */
  passesThreshold({ weight, oldWeight }) {
    const least = this.profile.threshold / 100;

    return weight >= least * this.root.weight || (oldWeight > 0 && oldWeight >= least * this.root.oldWeight);
  }

  layOut() {
    const width = this.view.clientWidth;
    const narrowest = NARROWEST_FRAME * this.zoomed.width / width;
    const scale = width / (this.zoomed.width || 1);

    this.rows = [];
    for (let frame = this.zoomed; frame; frame = frame.parent)
      this.rows[frame.depth] = [{ frame, x: 0, width }];
    for (let row = this.rows[this.zoomed.depth]; row.length;) {
      const below = [];

      for (const box of row) {
        let x = box.x;

        for (const frame of box.frame.children) {
          if (frame.width >= narrowest && this.passesThreshold(frame))
            below.push({ frame, x, width: frame.width * scale });
          x += frame.width * scale;
        }
      }
      if (below.length)
        this.rows.push(below);
      row = below;
    }

    const height = this.rows.length * ROW;

    this.canvas.style.height = `${Math.min(height, TALLEST_FLAME)}px`;
    byId("flame-space").style.height = `${Math.max(height - TALLEST_FLAME, 0)}px`;

    // A scroll bar has come or gone.
    if (this.view.clientWidth < width)
      this.layOut();
  }

  fillOf(frame, palette) {
    if (this.matches && this.matches[frame.id])
      return palette("match");
    if (!this.profile.comparison)
      return palette(this.profile.kindOf(frame.id, frame.isInlined));

    const { old, now, difference, isNoise } = frame.change;
    const strength = Math.min(Math.abs(difference) / Math.max(old, now) / FULL_CHANGE, 1);

    return mix(palette("same"), palette(difference > 0 ? "more" : "less"),
               isNoise ? 0 : Math.max(strength, FAINTEST_CHANGE));
  }

  paintLabel(context, box, y) {
    let label = box.frame.id === NONE ? "all" : this.profile.shortNameOf(box.frame.id);
    const room = box.width - 8;

    for (let width; label.length > 2 && (width = context.measureText(label).width) > room;)
      label = `${label.slice(0, Math.min(label.length - 2, label.length * room / width - 1))}…`;
    context.fillText(label, box.x + 4, y + ROW / 2);
  }

  paint() {
    const context = fitCanvas(this.canvas);
    const colours = {};
    const palette = name => colours[name] || (colours[name] = colour(name));
    const top = this.view.scrollTop;
    const last = Math.min(this.rows.length - 1, (top + TALLEST_FLAME) / ROW);

    for (let depth = Math.floor(top / ROW); depth <= last; depth++) {
      const y = depth * ROW - top;

      context.globalAlpha = depth < this.zoomed.depth ? 0.55 : 1;
      for (const box of this.rows[depth]) {
        context.fillStyle = this.fillOf(box.frame, palette);
        context.fillRect(box.x, y, Math.max(box.width - 1, NARROWEST_FRAME), ROW - 1);
        context.fillStyle = palette("frame-text");
        if (box.width >= NARROWEST_LABEL)
          this.paintLabel(context, box, y);
        if (box.frame === this.cursor && document.activeElement === this.canvas) {
          context.strokeStyle = palette("text");
          context.lineWidth = 2;
          context.strokeRect(box.x + 1, y + 1, box.width - 3, ROW - 3);
        }
      }
    }
  }

  frameAt(event) {
    const row = this.rows[Math.floor((event.offsetY + this.view.scrollTop) / ROW)] || [];
    const box = row.find(({ x, width }) => event.offsetX >= x && event.offsetX < x + width);

    return box ? box.frame : null;
  }

  describe(frame) {
    const { comparison, event } = frame.source;
    const lines = comparison ?
      [comparison.sentence(frame.change), `${count(frame.oldCount)} → ${sampleCount(frame.count)}`] :
      [`${sampleCount(frame.count)}, ${percent(frame.weight, this.root.weight)}, ` +
       weightText(frame.weight, this.profile.isTime[event], " events")];

    if (frame.id !== NONE && this.profile.imageOf(frame.id))
      lines.push(`${frame.isInlined ? "inlined in" : "in"} ${this.profile.imageOf(frame.id)}`);
    return [frame.id === NONE ? "all" : this.profile.nameOf(frame.id), lines];
  }

  hover(event) {
    const frame = this.frameAt(event);

    if (frame)
      showTooltip(event, ...this.describe(frame));
    else
      hideTooltip();
  }

  moveCursor(frame) {
    const [, lines] = this.describe(frame);
    const name = frame.id === NONE ? "all" : this.profile.shortNameOf(frame.id);
    const y = frame.depth * ROW;

    // Keep the rows below the frame in view too, since a zoom is for seeing those.
    this.view.scrollTop = Math.min(Math.max(this.view.scrollTop, y - TALLEST_FLAME / 2), y);
    this.cursor = frame;
    byId("frame").textContent = `${name}: ${lines.join("; ")}`;
    this.paint();
  }

  zoomTo(frame) {
    hideTooltip();
    if (frame)
      this.onZoom(frame);
  }

  press(event) {
    const framesIn = depth => (this.rows[depth] || []).map(box => box.frame);
    const row = framesIn(this.cursor.depth);
    const below = framesIn(this.cursor.depth + 1).filter(frame => frame.parent === this.cursor);
    const moves = {
      ArrowUp: this.cursor.parent,
      ArrowDown: below.sort((a, b) => b.width - a.width)[0],
      ArrowLeft: row[row.indexOf(this.cursor) - 1],
      ArrowRight: row[row.indexOf(this.cursor) + 1],
    };
    const zooms = { Enter: this.cursor, Backspace: this.zoomed.parent, Escape: this.root };

    if (isShortcut(event))
      return;
    if (moves[event.key])
      this.moveCursor(moves[event.key]);
    else if (event.key in zooms)
      this.zoomTo(zooms[event.key]);
    if (event.key in moves || event.key in zooms)
      event.preventDefault();
  }
}
