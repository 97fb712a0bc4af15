/*
 * The call tree, and what the chosen samples add up to in it. pp/view/page/data.h describes the data.
 * A node comes after its parent. In a differential page the tree holds both profiles.
 */
/* exported Tree, Amounts, amountOf, functionTotals, neighbours, matchedAmount */

/** @typedef {{weight: number, count: number}} Amount */

const NONE = -1;

class Tree {
  constructor(nodes) {
    const size = nodes.back.length;

    this.size = size;
    this.parent = new Int32Array(size);
    this.function = new Int32Array(nodes.function);
    this.isInlined = new Uint8Array(nodes.inlined);
    this.root = new Int32Array(size);
    this.firstChild = new Int32Array(size).fill(NONE);
    this.sibling = new Int32Array(size).fill(NONE);
    this.roots = [];
    for (let node = 0; node < size; node++) {
      const parent = nodes.back[node] ? node - nodes.back[node] : NONE;

      this.parent[node] = parent;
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

/**
 * Shares go by weight; the count is what is shown as samples. A node's amounts are:
 *   self   the samples that end in it
 *   body   those in its machine code, which has its inlined functions too; "opreport -l" counts these
 *   total  those of it and of all that it calls
 */
class Amounts {
  /** partOf gives the part of a sample that is chosen: a number up to 1, or a flag. */
  constructor(tree, samples, partOf) {
    this.partOf = partOf;
    this.selfWeight = new Float64Array(tree.size);
    this.selfCount = new Float64Array(tree.size);
    this.bodyWeight = new Float64Array(tree.size);
    this.bodyCount = new Float64Array(tree.size);
    this.weight = 0;
    this.count = 0;
    for (let sample = 0; sample < samples.node.length; sample++) {
      const part = partOf(sample);

      // The count stays whole, since it says how well the weight is known.
      if (part)
        this.add(tree, samples.node[sample], samples.inlinedDepth[sample], part * samples.weight[sample],
                 samples.count[sample]);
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

  add(tree, node, inlinedDepth, weight, count) {
    let body = node;

    for (let depth = inlinedDepth; depth > 0; depth--)
      body = tree.parent[body];
    this.selfWeight[node] += weight;
    this.selfCount[node] += count;
    this.bodyWeight[body] += weight;
    this.bodyCount[body] += count;
    this.weight += weight;
    this.count += count;
  }
}

/** field is "self", "body" or "total". */
const amountOf = (totals, field, id) => ({ weight: totals[`${field}Weight`][id], count: totals[`${field}Count`][id] });

/** Adds up the amounts by function. A stack counts once for a function, however often it recurses. */
function functionTotals(tree, amounts, functionCount) {
  const totals = {};
  const active = new Int32Array(functionCount);

  for (const field of ["selfWeight", "selfCount", "bodyWeight", "bodyCount", "totalWeight", "totalCount"])
    totals[field] = new Float64Array(functionCount);
  tree.walk(node => {
    const id = tree.function[node];

    if (!amounts.totalCount[node])
      return false;
    totals.selfWeight[id] += amounts.selfWeight[node];
    totals.selfCount[id] += amounts.selfCount[node];
    totals.bodyWeight[id] += amounts.bodyWeight[node];
    totals.bodyCount[id] += amounts.bodyCount[node];
    if (!active[id]++) {
      totals.totalWeight[id] += amounts.totalWeight[node];
      totals.totalCount[id] += amounts.totalCount[node];
    }
    return true;
  }, node => active[tree.function[node]]--);
  return totals;
}

/** Flags the sampled nodes of a function and of its callees, and all nodes above those. */
function nodesTowardsCallees({ size, parent, function: ids }, { totalCount }, chosen) {
  const flags = new Uint8Array(size);

  for (let node = size - 1; node >= 0; node--) {
    const above = parent[node];

    if (totalCount[node] > 0 && (ids[node] === chosen || above !== NONE && ids[above] === chosen))
      flags[node] = 1;
    if (flags[node] && above !== NONE)
      flags[above] = 1;
  }
  return flags;
}

/** The callers and the callees of a function by their ids, each counted once for a stack. */
function neighbours(tree, amounts, chosen) {
  const callers = new Map();
  const callees = new Map();

  function cross(arcs, id, node, step) {
    const arc = arcs.get(id) || { weight: 0, count: 0, active: 0 };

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

  const leadsThere = nodesTowardsCallees(tree, amounts, chosen);

  tree.walk(node => leadsThere[node] && pass(node, 1), node => pass(node, -1));
  return { callers, callees };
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
