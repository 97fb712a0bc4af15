/* Ties the views to one state, which is kept in the URL's fragment. */
/* global NONE, Profile, Amounts, Frame, Flame, Timeline, Lanes, FunctionTable, Detail */
/* global byId, element, swatch, sampleCount, percent, duration, clockTime, makeMatcher */
/* global functionTotals, matchedAmount */

const DEFAULTS = {
  event: "0", app: "", time: "", zoom: "", inverted: "", old: "", search: "", sort: "self", fn: "",
  tab: "", thread: "",
};

const KINDS = { program: "program", library: "library", kernel: "kernel", jit: "JIT", script: "script",
                inlined: "inlined" };

const numbersIn = text => text ? text.split(".").map(Number) : [];

class Page {
  constructor(profile) {
    this.profile = profile;
    this.state = {};
    this.flame = new Flame(profile, frame => this.zoom(frame));
    this.timeline = new Timeline(profile, range => this.set({ time: range ? range.join(".") : "" }));
    this.lanes = new Lanes(profile, this.timeline, thread => this.set({ thread, zoom: "" }));
    this.table = new FunctionTable(
      profile, key => this.set({ sort: this.state.sort === key ? `-${key}` : key }),
      id => this.set({ fn: String(id) }));
    this.detail = new Detail(profile, id => this.set({ fn: String(id) }), tab => this.set({ tab }));
    this.showHeading();
    this.fillControls();
    this.listen();
    byId("main").hidden = false;
    this.readFragment();
  }

  showHeading() {
    const { title, facts, warnings, notes, slices } = this.profile;
    const fill = (id, texts) => byId(id).replaceChildren(...texts.map(text => element("li", {}, text)));

    document.title = `${title} – opscope`;
    byId("title").textContent = title;
    fill("facts", [`${clockTime(slices.start[0], true)}, for ${duration(this.timeline.span)}`, ...facts]);
    fill("warnings", warnings);
    fill("notes", notes);
  }

  fillControls() {
    const { tree, events, oldSamples } = this.profile;
    const everything = new Amounts(tree, this.profile.samples, () => true);
    const roots = [...tree.roots].sort((a, b) => everything.totalCount[b] - everything.totalCount[a]);
    const legend = oldSamples ? { more: "larger share", same: "the same", less: "smaller share" } : KINDS;

    byId("event").append(...events.map((name, index) => new Option(name, index)));
    byId("application").append(new Option("all", ""),
                               ...roots.map(root => new Option(this.profile.nameOf(tree.function[root]), root)));
    byId("thread").append(...this.lanes.options());
    byId("thread-label").hidden = this.profile.lanes.length < 2;
    byId("kinds").append(...Object.entries(legend).map(
      ([kind, label]) => element("li", {}, swatch(kind), label)));
    byId("old-widths-label").hidden = !oldSamples;
  }

  listen() {
    const on = (id, type, changes) =>
      byId(id).addEventListener(type, event => this.set(changes(event.target), type === "input"));

    on("event", "change", ({ value }) => ({ event: value }));
    on("application", "change", ({ value }) => ({ app: value, zoom: "" }));
    on("thread", "change", ({ value }) => ({ thread: value, zoom: "" }));
    on("search", "input", ({ value }) => ({ search: value }));
    on("inverted", "change", ({ checked }) => ({ inverted: checked ? "1" : "", zoom: "" }));
    on("old-widths", "change", ({ checked }) => ({ old: checked ? "1" : "" }));
    on("whole-time", "click", () => ({ time: "" }));
    on("zoom-out", "click", () => ({ zoom: "" }));
    addEventListener("hashchange", () => this.readFragment());
    addEventListener("resize", () => this.redraw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    addEventListener("keydown", event => {
      if (event.key === "/" && event.target !== byId("search")) {
        byId("search").focus();
        event.preventDefault();
      }
    });
  }

  zoom(frame) {
    const changes = { zoom: frame.path.join(".") };

    if (this.profile.isFunction(frame.id))
      changes.fn = String(frame.id);
    this.set(changes);
  }

  readFragment() {
    this.apply({ ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });
  }

  /** Each change is a step for the Back button, except for typing. */
  set(changes, isTyping = false) {
    const state = { ...this.state, ...changes };
    const unusual = Object.entries(state).filter(([key, value]) => key in DEFAULTS && value !== DEFAULTS[key]);
    const fragment = `#${new URLSearchParams(unusual)}`;

    this.apply(state);
    if (isTyping)
      location.replace(fragment);
    else if (fragment !== (location.hash || "#"))
      history.pushState(null, "", fragment);
  }

  /** The range is checked, since the URL's fragment may have been edited or come from another page. */
  get range() {
    const [from, to] = numbersIn(this.state.time);
    const { start } = this.profile.slices;

    return from in start && to in start && from <= to ? [from, to] : null;
  }

  addUp() {
    const { tree, samples, oldSamples, functions } = this.profile;
    const event = Number(byId("event").value);
    const root = byId("application").value === "" ? NONE : Number(byId("application").value);
    const [from, to] = this.range || [0, Infinity];
    const chooser = some => sample =>
      some.event[sample] === event && (root === NONE || tree.root[some.node[sample]] === root);
    const isOfAnyThread = chooser(samples);
    const chosenLanes = this.lanes.chosenBy(byId("thread").value);
    const isChosen = sample => isOfAnyThread(sample) && (!chosenLanes.length || chosenLanes[samples.lane[sample]]);
    const amounts = new Amounts(
      tree, samples, sample => isChosen(sample) && samples.slice[sample] >= from && samples.slice[sample] <= to);
    const oldAmounts = oldSamples && new Amounts(tree, oldSamples, chooser(oldSamples));

    this.timeline.addUp(isChosen);
    byId("threads").hidden = !this.profile.isWallTime[event] || !chosenLanes.length;
    if (!byId("threads").hidden)
      this.lanes.addUp(isOfAnyThread);
    this.view = {
      amounts,
      oldAmounts,
      totals: functionTotals(tree, amounts, functions.name.length),
      oldTotals: oldSamples && functionTotals(tree, oldAmounts, functions.name.length),
    };
    byId("selection").textContent =
      `${sampleCount(amounts.count)}${this.range ? `, ${this.timeline.rangeText(this.range)}` : ""}`;
  }

  search() {
    const { tree, functions } = this.profile;
    const { amounts } = this.view;
    let matcher = null;
    let message = "";

    try {
      matcher = makeMatcher(this.state.search);
    } catch (error) {
      message = error.message;
    }
    this.view.matches = matcher && functions.name.map((name, id) => this.profile.isFunction(id) && matcher(name));
    if (matcher) {
      const matched = matchedAmount(tree, amounts, this.view.matches);

      message = `${percent(matched.weight, amounts.weight)} matched (${sampleCount(matched.count)})`;
    }
    byId("matched").textContent = message;
  }

  showControls() {
    for (const [id, key] of [["event", "event"], ["application", "app"], ["thread", "thread"]]) {
      byId(id).value = this.state[key];
      byId(id).selectedIndex = Math.max(byId(id).selectedIndex, 0);
    }
    if (byId("search").value !== this.state.search)
      byId("search").value = this.state.search;
    byId("inverted").checked = Boolean(this.state.inverted);
    byId("old-widths").checked = Boolean(this.state.old && this.profile.oldSamples);
    byId("whole-time").disabled = !this.range;
    byId("zoom-out").disabled = !this.state.zoom;
  }

  showFunction() {
    const { fn, tab } = this.state;
    const isKnown = fn in this.profile.functions.name && this.profile.isFunction(Number(fn));
    const [first = NONE] = this.table.ids;
    const id = isKnown ? Number(fn) : first;

    this.table.mark(id);
    this.detail.show(this.view, id, ["source", "assembly", "calls"].includes(tab) ? tab : this.bestTab(id));
  }

  bestTab(id) {
    if (id === NONE || !this.profile.hasCode || !this.view.totals.selfCount[id])
      return this.profile.hasStacks ? "calls" : "source";
    return this.profile.hasText(this.profile.functions.file[id]) ? "source" : "assembly";
  }

  /** Recomputes only what depends on the parts of the state that have changed. */
  apply(state) {
    const before = this.state;
    const changed = (...keys) => keys.some(key => state[key] !== before[key]);
    const hasOtherSamples = changed("event", "app", "thread", "time");

    this.state = state;
    this.showControls();
    if (hasOtherSamples)
      this.addUp();
    if (hasOtherSamples || changed("search"))
      this.search();
    if (hasOtherSamples || changed("inverted", "old"))
      this.root = Frame.root({
        ...this.view,
        tree: this.profile.tree,
        isInverted: byId("inverted").checked,
        hasOldWidths: byId("old-widths").checked,
        nameOf: id => this.profile.nameOf(id),
      });
    if (hasOtherSamples || changed("search", "sort"))
      this.table.show(this.view, state.sort);
    if (hasOtherSamples || changed("search", "sort", "fn", "tab"))
      this.showFunction();
    this.redraw();
  }

  redraw() {
    this.timeline.show(this.range);
    this.lanes.show(byId("thread").value);
    this.flame.show(this.root, numbersIn(this.state.zoom), this.view.matches);
  }
}

Profile.load().then(profile => new Page(profile)).catch(error => {
  byId("title").textContent =
    `This page cannot be shown: ${error.message}. It needs a browser from 2023 or later, and must be whole.`;
  throw error;
});
