/* The page's data, unpacked. pp/view/page/data.h describes it. */
/* global NONE, Tree, byId, shortName, baseName */
/* exported Profile */

/**
 * @typedef {{node: number[], weight: number[], count: number[], location: number[]}} Samples
 * @typedef {{name: string[], kind: string[], file: number[], line: number[], isOwn: number[]}} Functions
 * @typedef {{name: string, address: string[], text: string[], file: number[], line: number[]}} Instructions
 * @typedef {{text: string, start: number, end: number}} Mark
 * @typedef {Profile & {
 *   samples: Samples, functions: Functions, listings: Instructions[], comparison?: Sides,
 *   events: string[], isTime: number[], hasStacks: boolean, sourceLines: {file: number[], line: number[]},
 *   locations: {file: number[], line: number[], listing: number[], instruction: number[]},
 *   files: {path: string, problem: string | null, lines: Record<number, string>}[]
 * }} PageProfile
 */

/**
 * Gives each sample the fields of its subject.
 * @param {{subject: number[], subjects: Record<string, number[]>} & Record<string, unknown>} samples
 */
function expandSubjects(samples) {
  for (const [field, values] of Object.entries(samples.subjects)) {
    const expanded = new Int32Array(samples.subject.length);

    for (let sample = 0; sample < expanded.length; sample++)
      expanded[sample] = values[samples.subject[sample]];
    samples[field] = expanded;
  }
}

/**
 * A direction override in a name would reverse the numbers beside it, so its escape is kept as text.
 * @param {string} json
 */
function spellOutOverrides(json) {
  return json.replace(/\\(?:(u202[a-e]|u206[6-9])|[^])/g, (escape, override) => override ? `\\${escape}` : escape);
}

class Profile {
  static async load() {
    const letters = atob(byId("data").textContent);
    const bytes = new Uint8Array(letters.length);

    for (let at = 0; at < letters.length; at++)
      bytes[at] = letters.charCodeAt(at);

    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));

    return new Profile(JSON.parse(spellOutOverrides(await new Response(stream).text())));
  }

  constructor(data) {
    [data.samples, data.oldSamples].filter(Boolean).forEach(expandSubjects);
    Object.assign(this, data);
    this.tree = new Tree(data.nodes);
    this.hasInlined = this.tree.isInlined.includes(1);
    this.shortNames = [];
  }

  /** Applications, images and "[truncated]" are frames too, but not functions. */
  isFunction(id) {
    return id !== NONE && this.functions.kind[id] !== "group";
  }

  /** Whether it is a label such as "[waiting: lock]", which ends the stack of a thread that was not running. */
  isState(id) {
    return this.functions.kind[id] === "waiting" || this.functions.kind[id] === "runnable";
  }

  kindOf(id, isInlined) {
    if (!this.isFunction(id))
      return "group";
    return isInlined ? "inlined" : this.functions.kind[id];
  }

  nameOf(id) {
    return this.functions.name[id];
  }

  shortNameOf(id) {
    const name = this.nameOf(id);

    if (!(id in this.shortNames))
      this.shortNames[id] = this.isFunction(id) || !this.groupsArePaths ? shortName(name) : baseName(name);
    return this.shortNames[id];
  }

  imageOf(id) {
    return this.isFunction(id) ? this.images[this.functions.image[id]].path : "";
  }

  /** Whether the sampled instruction is the function's, or that of a function inlined into it. */
  isInCodeOf(sample, id) {
    const { tree, samples } = this;
    let node = samples.node[sample];

    for (let depth = samples.inlinedDepth[sample]; depth > 0 && tree.function[node] !== id; depth--)
      node = tree.parent[node];
    return tree.function[node] === id;
  }

  /**
   * Returns a function that gives this one's lines in a sample's stack. They are indexes into sourceLines, and the
   * innermost is first.
   * @returns {(sample: number) => number[]}
   */
  placeFinder(id) {
    const { place, back, function: owner } = this.sourceLines;
    const { ownLines, callLines } = this.samples;

    // For each link, the first one from there outwards that is the function's.
    const nearest = new Int32Array(place.length);

    for (let link = 0; link < place.length; link++) {
      if (owner[place[link]] === id)
        nearest[link] = link;
      else
        nearest[link] = back[link] ? nearest[link - back[link]] : NONE;
    }

    function collect(chain, found) {
      let link = chain === NONE ? NONE : nearest[chain];

      while (link !== NONE) {
        if (!found.includes(place[link]))
          found.push(place[link]);
        link = back[link] ? nearest[link - back[link]] : NONE;
      }
      return found;
    }

    return sample => collect(callLines[sample], collect(ownLines[sample], []));
  }

  hasText(file) {
    return file !== NONE && Object.keys(this.files[file].lines).length > 0;
  }

  /** Whether the page has the text of the function's own lines. */
  hasSource(id) {
    return this.sourceLines.function.some((owner, place) => owner === id && this.hasText(this.sourceLines.file[place]));
  }

  whyNoSource(id) {
    if (this.isState(id))
      return "this is the state of a thread, and no code; see its callers.";
    if (!this.hasCode)
      return "this page was made with --no-source.";
    if (!this.images[this.functions.image[id]].hasLines)
      return "the image has no debug information.";
    if (!this.functions.line[id] || this.sourceLines.function.includes(id))
      return "the debug information has no lines for that code.";
    return "only the hot functions are in this page; opannotate has the rest.";
  }

  whyNoAssembly(id) {
    const { whyNoCode } = this.images[this.functions.image[id]];

    if (this.isState(id) || !this.hasCode)
      return this.whyNoSource(id);
    return `${whyNoCode || "only the hot functions are in this page; opannotate has the rest"}.`;
  }
}
