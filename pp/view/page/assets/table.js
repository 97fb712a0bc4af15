/* The table of functions. */
/* global FocusGroup, byId, element, swatch, baseName, count, percent, amountOf */
/* exported FunctionTable, functionRow, numberCell, headingRow */

const ROWS_AT_ONCE = 100;

const MEANINGS = {
  self: "In the function's own code",
  total: "In the function and in all that it calls",
};

const numberCell = text => element("td", { className: "number" }, text);

function headingRow(columns) {
  return element("tr", {}, ...columns.map(
    ([title, className]) => element("th", { scope: "col", className }, title)));
}

/**
 * Makes a row of the given cells, the function's name, and its image or other cells. An application or
 * "[truncated]" has nothing to show, so it cannot be chosen.
 * @param {HTMLElement[] | null} lastCells
 */
function functionRow(profile, id, cells, onChoose, lastCells = null) {
  const image = profile.imageOf(id);
  const canBeChosen = profile.isFunction(id);
  const label = [swatch(profile.kindOf(id, false)), profile.shortNameOf(id)];
  const name = canBeChosen ? element("button", { type: "button", value: id }, ...label) : element("span", {}, ...label);
  const row = element("tr", { className: canBeChosen ? "function" : "group" }, ...cells,
                      element("td", { className: "name", title: profile.nameOf(id) }, name),
                      ...lastCells || [element("td", { className: "image", title: image }, baseName(image))]);

  row.dataset.id = id;
  if (canBeChosen)
    row.addEventListener("click", () => onChoose(id));
  return row;
}

class FunctionTable {
  constructor(profile, onSort, onChoose) {
    this.profile = profile;
    this.onChoose = onChoose;
    this.table = byId("functions");
    this.columns = this.chooseColumns();

    // A comparison begins with the largest changes, up or down, which is no column's order.
    this.usualSort = profile.comparison ? "" : "self";
    this.table.tHead.append(headingRow(this.columns.map(({ key, title, className }) => [
      element("button", { type: "button", title: MEANINGS[key] || "", onclick: () => onSort(key) }, title),
      className,
    ])));
    this.headings = new FocusGroup(this.table.tHead, "row");
    this.rows = new FocusGroup(this.table.tBodies[0], "column", button => {
      if (!button.closest("tr").nextSibling)
        this.addRows();
    });
    byId("more").addEventListener("click", () => this.addRows());
  }

  /** key is "self" or "total". */
  amountIn(totals, key, id) {
    return amountOf(totals, key === "self" ? this.view.selfField : key, id);
  }

  plainColumns(key, title) {
    const amount = id => this.amountIn(this.view.totals, key, id);
    const isOnlyInlined = id => key === "self" && !amount(id).count && this.view.totals.selfCount[id];

    return [
      { key, title, className: "number", valueOf: id => amount(id).weight,
        cellOf: id => isOnlyInlined(id) ? element("td", { className: "number noise" }, "inlined") :
          numberCell(percent(amount(id).weight, this.view.amounts.weight)) },
      { key: `${key}-count`, title: "Samples", className: "number", valueOf: id => amount(id).count,
        cellOf: id => numberCell(count(amount(id).count)) },
    ];
  }

  comparedColumns(key, title) {
    const change = id => this.view.comparison.change(this.amountIn(this.view.oldTotals, key, id),
                                                     this.amountIn(this.view.totals, key, id));
    const side = (name, suffix, field) => ({
      key: `${key}${suffix}`, title: `${name} ${title.toLowerCase()}`, className: "number",
      valueOf: id => change(id)[field], cellOf: id => numberCell(this.view.comparison.valueText(change(id)[field])),
    });

    return [side("Old", "-old", "old"), side("New", "", "now"),
            { key: `${key}-change`, title: "Change", className: "number change", valueOf: id => change(id).difference,
              cellOf: id => this.view.comparison.changeCell(change(id)) }];
  }

  chooseColumns() {
    const { comparison, hasStacks, hasInlined } = this.profile;
    const columnsFor = (key, title) => comparison ? this.comparedColumns(key, title) : this.plainColumns(key, title);

    return [...columnsFor("self", "Self"),
            ...hasStacks || hasInlined ? columnsFor("total", "Total") : [],
            { key: "name", title: "Function", className: "name", textOf: id => this.profile.shortNameOf(id) },
            { key: "image", title: "Image", className: "image",
              textOf: id => baseName(this.profile.imageOf(id)) }];
  }

  /** sort is a column's key, with "-" before it for the unusual direction. */
  columnFor(sort) {
    return this.columns.find(({ key }) => key === sort.replace(/^-/, ""));
  }

  /** In a comparison it is enough to pass the threshold on one side. */
  isListed(id) {
    const { totals, oldTotals, amounts, oldAmounts, matches } = this.view;
    const passes = (some, whole) =>
      some && some.totalCount[id] && 100 * some.totalWeight[id] >= this.profile.threshold * whole.weight;

    return this.profile.isFunction(id) && (!matches || matches[id]) &&
           (passes(totals, amounts) || passes(oldTotals, oldAmounts));
  }

  show(view, sort) {
    const column = this.columnFor(sort || this.usualSort || "self-change");
    const goesBySize = !sort && !this.usualSort;
    const keyOf = id => goesBySize ? -Math.abs(column.valueOf(id)) : -column.valueOf(id);
    const sign = sort.startsWith("-") ? -1 : 1;
    const { totalWeight } = view.totals;

    this.view = view;
    this.ids = [...totalWeight.keys()].filter(id => this.isListed(id));

    const keys = new Map(this.ids.map(id => [id, column.textOf ? column.textOf(id) : keyOf(id)]));

    this.ids.sort((a, b) => sign * ((keys.get(a) > keys.get(b)) - (keys.get(a) < keys.get(b))) ||
                            totalWeight[b] - totalWeight[a]);
    this.columns.forEach((other, index) => {
      const heading = this.table.tHead.rows[0].cells[index];

      if (other === column && goesBySize)
        heading.setAttribute("aria-sort", "other");
      else if (other === column)
        heading.setAttribute("aria-sort", !column.textOf === sign > 0 ? "descending" : "ascending");
      else
        heading.removeAttribute("aria-sort");
    });
    this.headings.setStop();
    byId("function-count").textContent = `${count(this.ids.length)}${view.matches ? " found" : ""}`;
    this.rows.replace(this.rowsFrom(0));
    byId("function-view").scrollTo(0, 0);
    this.mark(this.chosen);
  }

  rowsFrom(first) {
    const numbers = this.columns.filter(column => column.cellOf);

    byId("more").hidden = first + ROWS_AT_ONCE >= this.ids.length;
    return this.ids.slice(first, first + ROWS_AT_ONCE).map(
      id => functionRow(this.profile, id, numbers.map(column => column.cellOf(id)), this.onChoose));
  }

  addRows() {
    const body = this.table.tBodies[0];

    body.append(...this.rowsFrom(body.rows.length));
    this.mark(this.chosen);
  }

  mark(chosen) {
    this.chosen = chosen;
    for (const row of this.table.tBodies[0].rows)
      row.setAttribute("aria-current", Number(row.dataset.id) === chosen);
    this.rows.setStop();
  }
}
