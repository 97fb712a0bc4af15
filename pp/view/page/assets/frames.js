/* The boxes of the flame graph. Their children are worked out only when they come into view. */
/* global NONE */
/* exported Frame */

class Frame {
  /**
   * A frame stands for some nodes of the tree. Inverted, each also has the leaf that it was reached
   * from, whose own samples are its share.
   */
  constructor(source, parent, id) {
    this.source = source;
    this.parent = parent;
    this.id = id;
    this.depth = parent ? parent.depth + 1 : 0;
    this.nodes = [];
    this.leaves = [];
    this.isInlined = true;
    this.weight = 0;
    this.count = 0;
    this.oldWeight = 0;
    this.oldCount = 0;
    this.knownChildren = null;
  }

  /** source is a view, with tree, isInverted, hasOldWidths and nameOf(id). */
  static root(source) {
    const root = new Frame(source, null, NONE);

    root.weight = source.amounts.weight;
    root.count = source.amounts.count;
    root.oldWeight = source.oldAmounts ? source.oldAmounts.weight : 0;
    root.oldCount = source.oldAmounts ? source.oldAmounts.count : 0;
    return root;
  }

  get width() {
    return this.source.hasOldWidths ? this.oldWeight : this.weight;
  }

  /** It is null unless the page is a comparison. */
  get change() {
    const { comparison } = this.source;

    return comparison && comparison.change({ weight: this.oldWeight, count: this.oldCount }, this);
  }

  /** Returns the ids of the functions that lead from the root to this frame. */
  get path() {
    const ids = [];

    for (let frame = this; frame.parent; frame = frame.parent)
      ids.push(frame.id);
    return ids.reverse();
  }

  /** Follows a path of function ids as far as it exists, and returns the frame that it reaches. */
  follow(path) {
    let frame = this;

    for (const id of path) {
      const next = frame.children.find(child => child.id === id);

      if (!next)
        break;
      frame = next;
    }
    return frame;
  }

  get children() {
    if (!this.knownChildren) {
      const { isInverted, nameOf } = this.source;
      const byId = new Map();

      this.visitNext((node, leaf) => this.addTo(byId, node, leaf));

      // Sort by name, so that similar profiles look alike. An inverted graph is sorted by weight.
      this.knownChildren = [...byId.values()].filter(child => child.width > 0).sort(
        (a, b) => isInverted ? b.width - a.width : (nameOf(a.id) < nameOf(b.id) ? -1 : 1));
    }
    return this.knownChildren;
  }

  visitNext(visit) {
    const { tree, isInverted } = this.source;

    if (!this.parent && isInverted) {
      for (let node = 0; node < tree.size; node++)
        visit(node, node);
    } else if (!this.parent) {
      tree.roots.forEach(node => visit(node, node));
    } else if (isInverted) {
      this.nodes.forEach((node, index) => {
        if (tree.parent[node] !== NONE)
          visit(tree.parent[node], this.leaves[index]);
      });
    } else {
      for (const node of this.nodes) {
        for (let child = tree.firstChild[node]; child !== NONE; child = tree.sibling[child])
          visit(child, child);
      }
    }
  }

  addTo(children, node, leaf) {
    const { tree, amounts, oldAmounts, isInverted } = this.source;
    const weightIn = some => (isInverted ? some.selfWeight : some.totalWeight)[leaf];
    const countIn = some => (isInverted ? some.selfCount : some.totalCount)[leaf];
    const weight = weightIn(amounts);
    const oldWeight = oldAmounts ? weightIn(oldAmounts) : 0;
    const id = tree.function[node];

    if (!weight && !oldWeight)
      return;
    if (!children.has(id))
      children.set(id, new Frame(this.source, this, id));

    const child = children.get(id);

    child.nodes.push(node);
    child.leaves.push(leaf);
    child.isInlined = child.isInlined && tree.isInlined[node] === 1;
    child.weight += weight;
    child.oldWeight += oldWeight;
    child.count += countIn(amounts);
    child.oldCount += oldAmounts ? countIn(oldAmounts) : 0;
  }
}
