/*
 * The call tree, and what the chosen samples add up to in it. pp/view/page/data.h describes the data.
 * A node comes after its parent. In a differential page the tree holds both profiles.
 */
/* exported Tree, Amounts, functionTotals, neighbours, matchedAmount */

const NONE = -1;

class Tree {
  constructor(nodes) {
    const size = nodes.back.length;

    this.size = size;
    this.parent = Int32Array.from(nodes.back, (back, node) => back ? node - back : NONE);
    this.function = Int32Array.from(nodes.function);
    this.isInlined = Uint8Array.from(nodes.inlined);
    this.root = new Int32Array(size);
    this.firstChild = new Int32Array(size).fill(NONE);
    this.sibling = new Int32Array(size).fill(NONE);
    this.roots = [];
    for (let node = 0; node < size; node++) {
      const parent = this.parent[node];

      this.root[node] = parent === NONE ? node : this.root[parent];
      if (parent === NONE) {
        this.roots.push(node);
      } else {
        this.sibling[node] = this.firstChild[parent];
        this.firstChild[parent] = node;
      }
    }
  }

  /** Walks depth first into the nodes for which enter returns true. Stacks are too deep for recursion. */
  walk(enter, leave) {
    const pending = [...this.roots];

    while (pending.length) {
      const node = pending.pop();

      if (node < 0) {
        leave(~node);
      } else if (enter(node)) {
        pending.push(~node);
        for (let child = this.firstChild[node]; child !== NONE; child = this.sibling[child])
          pending.push(child);
      }
    }
  }
}

/** Shares go by weight; the count is what is shown as samples. */
class Amounts {
  constructor(tree, samples, isChosen) {
    this.samples = samples;
    this.isChosen = isChosen;
    this.selfWeight = new Float64Array(tree.size);
    this.selfCount = new Float64Array(tree.size);
    this.weight = 0;
    this.count = 0;
    for (let sample = 0; sample < samples.node.length; sample++) {
      if (!isChosen(sample))
        continue;
      this.selfWeight[samples.node[sample]] += samples.weight[sample];
      this.selfCount[samples.node[sample]] += samples.count[sample];
      this.weight += samples.weight[sample];
      this.count += samples.count[sample];
    }
    this.totalWeight = this.selfWeight.slice();
    this.totalCount = this.selfCount.slice();
    for (let node = tree.size - 1; node >= 0; node--) {
      if (tree.parent[node] === NONE)
        continue;
      this.totalWeight[tree.parent[node]] += this.totalWeight[node];
      this.totalCount[tree.parent[node]] += this.totalCount[node];
    }
  }
}

/** Adds up the amounts by function. A stack counts once for a function, however often it recurses. */
function functionTotals(tree, amounts, functionCount) {
  const totals = {};
  const active = new Int32Array(functionCount);

  for (const field of ["selfWeight", "selfCount", "totalWeight", "totalCount"])
    totals[field] = new Float64Array(functionCount);
  tree.walk(node => {
    const id = tree.function[node];

    if (!amounts.totalCount[node])
      return false;
    totals.selfWeight[id] += amounts.selfWeight[node];
    totals.selfCount[id] += amounts.selfCount[node];
    if (!active[id]++) {
      totals.totalWeight[id] += amounts.totalWeight[node];
      totals.totalCount[id] += amounts.totalCount[node];
    }
    return true;
  }, node => active[tree.function[node]]--);
  return totals;
}

/** The callers and the callees of a function, each counted once for a stack. */
function neighbours(tree, amounts, chosen) {
  const callers = new Map();
  const callees = new Map();

  function cross(arcs, id, node, step) {
    const arc = arcs.get(id) || { id, weight: 0, count: 0, active: 0 };

    if (step > 0 && !arc.active) {
      arc.weight += amounts.totalWeight[node];
      arc.count += amounts.totalCount[node];
    }
    arc.active += step;
    arcs.set(id, arc);
  }

  function pass(node, step) {
    const caller = tree.parent[node] === NONE ? NONE : tree.function[tree.parent[node]];

    if (tree.function[node] === chosen && caller !== NONE)
      cross(callers, caller, node, step);
    if (caller === chosen)
      cross(callees, tree.function[node], node, step);
    return true;
  }

  const sorted = arcs => [...arcs.values()].sort((a, b) => b.weight - a.weight);

  tree.walk(node => amounts.totalCount[node] > 0 && pass(node, 1), node => pass(node, -1));
  return { callers: sorted(callers), callees: sorted(callees) };
}

/** Returns the amount of the stacks that have a matching function in any frame. */
function matchedAmount(tree, amounts, matches) {
  const matched = { weight: 0, count: 0 };

  tree.walk(node => {
    if (!matches[tree.function[node]])
      return amounts.totalCount[node] > 0;
    matched.weight += amounts.totalWeight[node];
    matched.count += amounts.totalCount[node];
    return false;
  }, () => {});
  return matched;
}
