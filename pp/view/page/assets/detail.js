/* The chosen function: its numbers, and tabs for its source, its assembly, and its callers and callees. */
/* global NONE, FocusGroup, Listing, byId, element, count, percent, neighbours, amountOf */
/* global functionRow, numberCell, headingRow */
/* exported Detail */

const MOST_NEIGHBOURS = 200;
const NOTHING = { weight: 0, count: 0 };

class Detail {
  constructor(profile, onChoose, onTab) {
    this.profile = profile;
    this.onChoose = onChoose;
    this.tabs = new FocusGroup(byId("tabs"), "row", tab => tab.click());
    this.panel = new FocusGroup(byId("panel"), "column");
    for (const tab of this.tabs.buttons)
      tab.addEventListener("click", () => onTab(tab.dataset.tab));
  }

  show(view, id, tab) {
    const panel = byId("panel");

    for (const button of this.tabs.buttons)
      button.setAttribute("aria-selected", button.dataset.tab === tab);
    this.tabs.setStop();
    this.showHeading(view, id);
    this.panel.replace(this.contents(view, id, tab));
    panel.tabIndex = this.panel.buttons.length ? -1 : 0;
    this.scrollToHottest(panel);
  }

  contents(view, id, tab) {
    if (id === NONE)
      return [element("p", {}, view.matches ? "No function matches the search." : "No function has samples here.")];
    if (tab === "calls")
      return this.calls(view, id);
    if (!view.totals.totalCount[id])
      return [element("p", {}, `It has no samples ${view.comparison ? "on the new side" : "here"}.`)];
    return [...view.comparison ? [element("p", {}, "These are the samples of the new side.")] : [],
            ...new Listing(this.profile, view, id)[tab]()];
  }

  /** Only the first table counts, since that is the function's own file. */
  scrollToHottest(panel) {
    const hottest = panel.querySelector("table:first-of-type .hottest");

    panel.scrollTo(0, 0);
    if (!hottest)
      return;

    const bottom = hottest.getBoundingClientRect().bottom - panel.getBoundingClientRect().top;

    if (bottom > 0.8 * panel.clientHeight)
      panel.scrollTop = bottom - panel.clientHeight / 2;
  }

  /** Says how inlining divides the samples in the function's code, if it does. */
  inliningText({ totals, amounts, comparison }, id) {
    if (!this.profile.hasInlined)
      return "";

    const share = weight => percent(weight, amounts.weight);
    const inCode = this.profile.samples.weight.reduce(
      (sum, weight, sample) => this.profile.isInCodeOf(sample, id) && amounts.partOf(sample) ? sum + weight : sum, 0);
    const own = totals.selfWeight[id];
    const inCallers = inCode - totals.bodyWeight[id];
    const sentences = [];

    // The sums are rounded if they are very large.
    if (inCode - own > 1e-9 * inCode)
      sentences.push(`Its code has ${share(inCode)}${comparison ? " of the new side" : ""}: ${share(own)} in its ` +
                     `own lines, and ${share(inCode - own)} in functions inlined into it.`);
    if (inCallers > 1e-9 * inCode)
      sentences.push(`It is inlined, so ${share(inCallers)} is part of its callers' code.`);
    return sentences.join(" ");
  }

  showHeading(view, id) {
    const { profile } = this;
    const { totals, oldTotals, amounts, comparison, selfField } = view;
    const textOf = field => comparison ?
      comparison.sentence(comparison.change(amountOf(oldTotals, field, id), amountOf(totals, field, id))) :
      percent(amountOf(totals, field, id).weight, amounts.weight);

    byId("chosen").textContent = id === NONE ? "No function" : profile.shortNameOf(id);
    byId("chosen").title = id === NONE ? "" : profile.nameOf(id);
    byId("chosen-facts").textContent = id === NONE ? "" :
      [`Self ${textOf(selfField)}`, `Total ${textOf("total")}`, profile.imageOf(id)].join(" · ");
    byId("chosen-inlining").textContent = id === NONE ? "" : this.inliningText(view, id);
  }

  /** In a comparison, this also has the calls that only the old side made. */
  callTable({ amounts, comparison }, title, arcs, oldArcs) {
    const changeOf = id => comparison.change(oldArcs.get(id) || NOTHING, arcs.get(id) || NOTHING);
    const sizeOf = id => comparison ? Math.max(changeOf(id).old, changeOf(id).now) : arcs.get(id).weight;
    const cellsOf = id => comparison ? comparison.cells(changeOf(id)) :
      [numberCell(percent(arcs.get(id).weight, amounts.weight)), numberCell(count(arcs.get(id).count))];
    const ids = [...new Set([...arcs.keys(), ...oldArcs.keys()])].sort((a, b) => sizeOf(b) - sizeOf(a));
    const numbers = comparison ? [["Old", "number"], ["New", "number"], ["Change", "number change"]] :
      [["Total", "number"], ["Samples", "number"]];
    let heading = ids.length ? title : `${title}: none`;

    if (ids.length > MOST_NEIGHBOURS)
      heading = `${title}: the largest ${MOST_NEIGHBOURS} of ${count(ids.length)}`;

    return element(
      "table", { id: title.toLowerCase(), className: "rows" },
      element("thead", {}, headingRow([...numbers, [heading, "name"], ["", "image"]])),
      element("tbody", {}, ...ids.slice(0, MOST_NEIGHBOURS).map(
        id => functionRow(this.profile, id, cellsOf(id), this.onChoose))));
  }

  calls(view, id) {
    const { tree, hasStacks } = this.profile;

    if (!hasStacks)
      return [element("p", {}, "This recording has no call stacks. Record with operf -g.")];

    const now = neighbours(tree, view.amounts, id);
    const old = view.oldAmounts ? neighbours(tree, view.oldAmounts, id) : { callers: new Map(), callees: new Map() };

    return [this.callTable(view, "Callers", now.callers, old.callers),
            this.callTable(view, "Callees", now.callees, old.callees)];
  }
}
