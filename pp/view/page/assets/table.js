/* The table of functions. */
/* global byId, element, swatch, baseName, count, percent, change */
/* exported FunctionTable, functionRow, numberCell, headingRow */

const ROWS_AT_ONCE = 100;

const numberCell = (text, extra = "") => element("td", { className: `number ${extra}` }, text);

function headingRow(columns) {
  return element("tr", {}, ...columns.map(
    ([title, className]) => element("th", { scope: "col", className }, title)));
}

/** Makes a row of the given cells, a button with the function's name, and its image. */
function functionRow(profile, id, cells, onChoose) {
  const image = profile.imageOf(id);
  const name = element("button", { type: "button" }, swatch(profile.kindOf(id, false)),
                       profile.shortNameOf(id));
  const row = element("tr", { className: "function" }, ...cells,
                      element("td", { className: "name", title: profile.nameOf(id) }, name),
                      element("td", { className: "image", title: image }, baseName(image)));

  row.dataset.id = id;
  row.addEventListener("click", () => onChoose(id));
  return row;
}

class FunctionTable {
  constructor(profile, onSort, onChoose) {
    this.profile = profile;
    this.onChoose = onChoose;
    this.table = byId("functions");
    this.columns = this.chooseColumns();
    this.table.tHead.append(headingRow(this.columns.map(column => [
      element("button", { type: "button", onclick: () => onSort(column.key) }, column.title),
      column.className,
    ])));
    byId("more").addEventListener("click", () => this.addRows());
  }

  chooseColumns() {
    const share = (view, totals, field, id) => view.weight ? totals[field][id] / view.weight : 0;
    const columns = [];

    for (const [key, title] of [["self", "Self"], ["total", "Total"]]) {
      const weightOf = id => this.view.totals[`${key}Weight`][id];
      const changeOf = id =>
        share(this.view.amounts, this.view.totals, `${key}Weight`, id) -
        share(this.view.oldAmounts, this.view.oldTotals, `${key}Weight`, id);

      if (key === "total" && !this.profile.hasStacks && !this.profile.hasInlined)
        continue;
      columns.push({ key, title, className: "number", valueOf: weightOf,
                     cellOf: id => numberCell(percent(weightOf(id), this.view.amounts.weight)) });
      if (this.profile.oldSamples)
        columns.push({ key: `${key}-change`, title: "Change", className: "number", valueOf: changeOf,
                       cellOf: id => numberCell(change(changeOf(id)), this.trend(changeOf(id))) });
      else
        columns.push({ key: `${key}-count`, title: "Samples", className: "number minor",
                       valueOf: id => this.view.totals[`${key}Count`][id],
                       cellOf: id => numberCell(count(this.view.totals[`${key}Count`][id]), "minor") });
    }
    return [...columns,
            { key: "name", title: "Function", className: "name", textOf: id => this.profile.nameOf(id) },
            { key: "image", title: "Image", className: "image",
              textOf: id => baseName(this.profile.imageOf(id)) }];
  }

  trend(points) {
    return Math.abs(points) < 5e-5 ? "" : (points > 0 ? "more" : "less");
  }

  isListed(id) {
    const { totals, oldTotals, amounts, matches } = this.view;
    const isThere = totals.totalCount[id] || (oldTotals && oldTotals.totalCount[id]);

    return isThere && this.profile.isFunction(id) && (!matches || matches[id]) &&
           100 * totals.totalWeight[id] >= this.profile.threshold * amounts.weight;
  }

  /** sort is a column's key, with "-" before it for the unusual direction. */
  show(view, sort) {
    const column = this.columns.find(({ key }) => key === sort.replace(/^-/, "")) || this.columns[0];
    const sign = sort.startsWith("-") ? -1 : 1;
    const { totalWeight } = view.totals;

    this.view = view;
    this.ids = [...totalWeight.keys()].filter(id => this.isListed(id));

    const keys = new Map(this.ids.map(id => [id, column.textOf ? column.textOf(id) : -column.valueOf(id)]));

    this.ids.sort((a, b) => sign * ((keys.get(a) > keys.get(b)) - (keys.get(a) < keys.get(b))) ||
                            totalWeight[b] - totalWeight[a]);
    this.columns.forEach((other, index) => {
      const heading = this.table.tHead.rows[0].cells[index];

      if (other === column)
        heading.setAttribute("aria-sort", !column.textOf === sign > 0 ? "descending" : "ascending");
      else
        heading.removeAttribute("aria-sort");
    });
    byId("function-count").textContent = `${count(this.ids.length)}${view.matches ? " match" : ""}`;
    this.table.tBodies[0].replaceChildren();
    this.addRows();
  }

  addRows() {
    const body = this.table.tBodies[0];
    const numbers = this.columns.filter(column => column.cellOf);

    for (const id of this.ids.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE))
      body.append(functionRow(this.profile, id, numbers.map(column => column.cellOf(id)), this.onChoose));
    byId("more").hidden = body.rows.length === this.ids.length;
    this.mark(this.chosen);
  }

  mark(chosen) {
    this.chosen = chosen;
    for (const row of this.table.tBodies[0].rows)
      row.setAttribute("aria-current", Number(row.dataset.id) === chosen);
  }
}
