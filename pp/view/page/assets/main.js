/* Ties the views to one state, which is kept in the URL's fragment. */
/* global NONE, Address, Profile, Amounts, Comparison, Frame, Flame, Timeline, Lanes, HotSpots, FunctionTable, Detail */
/* global byId, element, swatch, sampleCount, percent, duration, clockTime, weightText, isShortcut */
/* global functionTotals, matchedAmount, findFunctions, oldPartsFor */

/**
 * What the chosen samples add up to. selfField names the totals that count as a function's own.
 * @typedef {{event: number, amounts: Amounts, oldAmounts: Amounts | null, comparison: Comparison | null,
 *            totals: object, oldTotals: object | null, selfField: string, matches: boolean[] | null}} View
 */

const KINDS = { program: "program", library: "library", kernel: "kernel", jit: "JIT", script: "script",
                inlined: "inlined", runnable: "runnable", waiting: "waiting" };
const TABS = ["source", "assembly", "calls"];
const LISTS = { event: "event", app: "application", thread: "thread" };

const numbersIn = text => text ? text.split(".").map(Number) : [];

/** Whether the text is indexes into the array, with dots between them. */
const areIndexes = (text, array) =>
  /^\d+(\.\d+)*$/.test(text) && numbersIn(text).every(index => index < array.length);

class Page {
  constructor(profile) {
    this.profile = profile;
    this.state = {};
    this.address = new Address(this.addressChecks(), () => this.readAddress());
    this.flame = new Flame(profile, frame => this.zoom(frame));
    this.timeline = new Timeline(profile, range => this.set({ time: range ? range.join(".") : "" }));
    this.lanes = new Lanes(profile, this.timeline, thread => this.set({ thread, zoom: "" }));
    this.spots = new HotSpots(profile, id => this.openSpot(id));
    this.table = new FunctionTable(
      profile, key => this.set({ sort: (this.state.sort || this.table.usualSort) === key ? `-${key}` : key }),
      id => this.set({ fn: String(id) }));
    this.detail = new Detail(profile, id => this.set({ fn: String(id), tab: "calls" }), tab => this.set({ tab }));
    this.showHeading();
    this.fillControls();
    this.listen();
    byId("main").hidden = false;
    this.readAddress();
  }

  addressChecks() {
    const { functions, slices } = this.profile;
    const isOption = id => value => [...byId(id).options].some(option => option.value === value);

    return {
      ...Object.fromEntries(Object.entries(LISTS).map(([key, id]) => [key, isOption(id)])),
      time: text => {
        const range = numbersIn(text);

        return areIndexes(text, slices.start) && range.length === 2 && range[0] <= range[1];
      },
      zoom: text => areIndexes(text, functions.name),
      fn: text => /^\d+$/.test(text) && areIndexes(text, functions.name) && this.profile.isFunction(Number(text)),
      sort: text => Boolean(this.table.columnFor(text)),
      tab: text => TABS.includes(text),
    };
  }

  showHeading() {
    const { title, facts, warnings, notes, slices, comparison } = this.profile;
    const fill = (id, texts) => byId(id).replaceChildren(...texts.map(text => element("li", {}, text)));
    const span = `${clockTime(slices.start[0], true)}, for ${duration(this.timeline.span)}`;

    document.title = `${title} – opscope`;
    document.body.classList.toggle("compares", Boolean(comparison));
    byId("title").textContent = title;
    fill("facts", comparison ? facts : [span, ...facts]);
    fill("warnings", warnings);
    fill("notes", notes);
    byId("recording").hidden = false;
    byId("sides").hidden = !comparison;
    if (comparison) {
      byId("old-side").textContent = comparison.oldText;
      byId("new-side").textContent = comparison.newText;
      byId("timeline-title").textContent = "Timeline of the new side";
    }
  }

  fillControls() {
    const { tree, events, samples, comparison, hasInlined } = this.profile;
    const counts = new Map(tree.roots.map(root => [root, 0]));

    samples.node.forEach((node, sample) => {
      counts.set(tree.root[node], counts.get(tree.root[node]) + samples.count[sample]);
    });

    const roots = [...tree.roots].sort((a, b) => counts.get(b) - counts.get(a));

    byId("event").append(...events.map((name, index) => new Option(name, index)));
    byId("application").append(new Option("all", ""),
                               ...roots.map(root => new Option(this.profile.nameOf(tree.function[root]), root)));
    byId("thread").append(...this.lanes.options());
    byId("event-label").hidden = events.length < 2;
    byId("application-label").hidden = roots.length < 2;
    byId("thread-label").hidden = this.profile.lanes.length < 2;
    byId("old-widths-label").hidden = !comparison;
    byId("apart-label").hidden = !hasInlined;
  }

  listen() {
    const on = (id, type, changes) => byId(id).addEventListener(type, event => this.set(changes(event.target)));

    // These buttons disable themselves, and so would lose the focus.
    const onReset = (id, canvas, changes) => byId(id).addEventListener("click", () => {
      byId(canvas).focus({ preventScroll: true });
      this.set(changes);
    });

    on("event", "change", ({ value }) => ({ event: value }));
    on("application", "change", ({ value }) => ({ app: value, zoom: "" }));
    on("thread", "change", ({ value }) => ({ thread: value, zoom: "" }));
    on("search", "input", ({ value }) => ({ search: value, fn: "" }));
    on("inverted", "change", ({ checked }) => ({ inverted: checked ? "1" : "", zoom: "" }));
    on("old-widths", "change", ({ checked }) => ({ old: checked ? "1" : "" }));
    on("apart", "change", ({ checked }) => ({ apart: checked ? "1" : "" }));
    onReset("whole-time", "timeline", { time: "" });
    onReset("zoom-out", "flame", { zoom: "" });
    addEventListener("resize", () => this.redraw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    addEventListener("keydown", event => {
      if (event.key === "/" && event.target !== byId("search") && !isShortcut(event)) {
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

  openSpot(id) {
    this.set({ fn: String(id), tab: "" });
    byId("detail").scrollIntoView({ block: "nearest" });
    this.detail.tabs.setStop().focus({ preventScroll: true });
  }

  readAddress() {
    const { state, ignored } = this.address.read();

    this.apply(state);
    byId("bad-address").hidden = !ignored.length;
    byId("bad-address").textContent =
      `This part of the address means nothing in this page, and was ignored: ${ignored.join(", ")}`;
  }

  /** The first of the changes is the one that the user made. */
  set(changes) {
    this.apply({ ...this.state, ...changes });
    this.address.write(this.state, Object.keys(changes)[0]);
    byId("bad-address").hidden = true;
  }

  get range() {
    return this.state.time ? numbersIn(this.state.time) : null;
  }

  /** Returns a test for whether one of these samples is of the chosen event and application. */
  chooserFor(samples) {
    const { tree } = this.profile;
    const event = Number(this.state.event);
    const root = this.state.app === "" ? NONE : Number(this.state.app);

    return sample => samples.event[sample] === event && (root === NONE || tree.root[samples.node[sample]] === root);
  }

  addUpOldSide() {
    const { tree, oldSamples, slices, comparison } = this.profile;
    const isChosen = this.chooserFor(oldSamples);
    const parts = this.range && oldPartsFor(slices, comparison.oldSlices, this.range);

    return new Amounts(tree, oldSamples, sample => isChosen(sample) && (parts ? parts[oldSamples.slice[sample]] : 1));
  }

  addUp() {
    const { tree, samples, functions, comparison } = this.profile;
    const event = Number(this.state.event);
    const [from, to] = this.range || [0, Infinity];
    const isOfAnyThread = this.chooserFor(samples);
    const chosenLanes = this.lanes.chosenBy(this.state.thread);
    const isChosen = sample => isOfAnyThread(sample) && (!chosenLanes.length || chosenLanes[samples.lane[sample]]);
    const amounts = new Amounts(
      tree, samples, sample => isChosen(sample) && samples.slice[sample] >= from && samples.slice[sample] <= to);
    const oldAmounts = comparison ? this.addUpOldSide() : null;

    this.timeline.addUp(isChosen);
    byId("threads").hidden = !this.profile.isWallTime[event] || !chosenLanes.length;
    if (!byId("threads").hidden)
      this.lanes.addUp(isOfAnyThread);
    this.view = {
      event,
      amounts,
      oldAmounts,
      comparison: oldAmounts && new Comparison(this.profile, event, oldAmounts, amounts),
      totals: functionTotals(tree, amounts, functions.name.length),
      oldTotals: oldAmounts && functionTotals(tree, oldAmounts, functions.name.length),
    };
  }

  showSelection() {
    const { amounts, event, comparison } = this.view;
    const parts = [sampleCount(amounts.count)];

    if (!comparison)
      parts[0] += ` (${weightText(amounts.weight, this.profile.isTime[event], " events")}` +
                  `${this.profile.isWallTime[event] ? ", added up over threads" : ""})`;
    if (this.range)
      parts.push(this.timeline.rangeText(this.range));
    if (this.range && comparison)
      parts.push("against the same part of the old side");
    byId("selection").textContent = parts.join(", ");
  }

  showLegend() {
    const { comparison } = this.view;
    const kinds = new Set([...this.profile.functions.kind, this.profile.hasInlined && "inlined"]);
    const [more, less] = comparison ? comparison.directions : [];
    const legend = comparison ? Object.entries({ more, same: "within noise", less }) :
      Object.entries(KINDS).filter(([kind]) => kinds.has(kind));

    byId("kinds").replaceChildren(...legend.map(([kind, label]) => element("li", {}, swatch(kind), label)));
  }

  showOverallChange() {
    const { comparison, amounts, oldAmounts } = this.view;
    const { scaling, whyNoTimes } = this.profile.comparison;
    const change = comparison.change(oldAmounts, amounts);
    const aboutShares = "Only shares are compared, so one can grow because another shrinks" +
                        `${whyNoTimes ? `. Times cannot be, since ${whyNoTimes}` : ""}.`;

    byId("overall").hidden = comparison.isOfShares;
    byId("overall").className = comparison.trend(change);
    byId("overall").textContent = `${this.range || this.state.app ? "Selected" : "Total"}: ` +
                                  comparison.sentence(change);
    byId("scaling").textContent = [
      comparison.isOfShares ? aboutShares : scaling,
      "A change with ≈ is within sampling noise.",
      ...this.range ? ["In this part of its time, the old side may have been at another stage of its work."] : [],
    ].join(" ");
  }

  matchedText() {
    const { tree } = this.profile;
    const { amounts, oldAmounts, comparison, matches } = this.view;
    const matched = matchedAmount(tree, amounts, matches);

    if (!matches.includes(true))
      return "No function matches";
    if (comparison)
      return `Matched: ${comparison.sentence(comparison.change(matchedAmount(tree, oldAmounts, matches), matched))}`;
    return `${percent(matched.weight, amounts.weight)} matched (${sampleCount(matched.count)})`;
  }

  search() {
    this.view.matches = null;
    try {
      if (this.state.search.trim())
        this.view.matches = findFunctions(this.profile, this.state.search);
      byId("matched").textContent = this.view.matches ? this.matchedText() : "";
    } catch (error) {
      byId("matched").textContent = error.message;
    }
  }

  showControls() {
    for (const [key, id] of Object.entries(LISTS))
      byId(id).value = this.state[key];
    if (byId("search").value !== this.state.search)
      byId("search").value = this.state.search;
    byId("inverted").checked = Boolean(this.state.inverted);
    byId("apart").checked = Boolean(this.state.apart);
    byId("old-widths").checked = Boolean(this.state.old && this.profile.comparison);
    byId("whole-time").disabled = !this.range;
    byId("zoom-out").disabled = !this.state.zoom;
  }

  /** Until one is chosen, it is the first hot spot, or the first function that a search finds. */
  showFunction() {
    const { fn, tab } = this.state;
    const [firstRow = NONE] = this.table.ids;
    const usual = this.view.matches || this.spots.first === NONE ? firstRow : this.spots.first;
    const id = fn ? Number(fn) : usual;

    this.table.mark(id);
    this.detail.show(this.view, id, tab || this.bestTab(id));
  }

  bestTab(id) {
    const { profile } = this;
    const { totals } = this.view;

    if (id !== NONE && totals.totalCount[id] && profile.hasSource(id))
      return "source";
    if (id !== NONE && totals.bodyCount[id] && profile.hasCode && !profile.isState(id) &&
        !profile.images[profile.functions.image[id]].whyNoCode)
      return "assembly";
    return profile.hasStacks ? "calls" : "source";
  }

  /** Recomputes only what depends on the parts of the state that have changed. */
  apply(state) {
    const before = this.state;
    const hasOtherSamples = ["event", "app", "thread", "time"].some(key => state[key] !== before[key]);
    const changed = (...keys) => hasOtherSamples || keys.some(key => state[key] !== before[key]);

    this.state = state;
    this.showControls();
    if (hasOtherSamples) {
      this.addUp();
      this.showSelection();
      this.showLegend();
      this.spots.show(this.view);
    }
    if (hasOtherSamples && this.view.comparison)
      this.showOverallChange();
    this.view.selfField = state.apart ? "self" : "body";
    if (changed("search"))
      this.search();
    if (changed("inverted", "old"))
      this.root = Frame.root({
        ...this.view,
        tree: this.profile.tree,
        isInverted: byId("inverted").checked,
        hasOldWidths: byId("old-widths").checked,
        nameOf: id => this.profile.nameOf(id),
      });
    if (changed("search", "sort", "apart"))
      this.table.show(this.view, state.sort);
    if (changed("search", "apart", "fn", "tab"))
      this.showFunction();
    this.redraw();
  }

  redraw() {
    this.timeline.show(this.range);
    this.lanes.show(this.state.thread);
    this.flame.show(this.root, numbersIn(this.state.zoom), this.view.matches);
  }
}

function giveUp(message) {
  byId("title").textContent = "This page cannot be shown";
  byId("main").hidden = true;
  byId("broken").textContent = message;
  byId("broken").hidden = false;
}

async function openPage() {
  let profile;

  if (typeof DecompressionStream === "undefined")
    return giveUp("It needs a browser from 2023 or later.");
  try {
    profile = await Profile.load();
  } catch (error) {
    return giveUp("The data in this file is damaged. Copy the file again, or make it again with opreport.");
  }
  try {
    return new Page(profile);
  } catch (error) {
    giveUp(`This is a fault of opscope, or the browser is older than 2023: ${error.message}`);
    throw error;
  }
}

openPage();
