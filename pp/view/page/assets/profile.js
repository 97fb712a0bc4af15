/* The page's data, unpacked. pp/view/page/data.h describes it. */
/* global NONE, Tree, byId, shortName, baseName */
/* exported Profile */

class Profile {
  static async load() {
    const bytes = Uint8Array.from(atob(byId("data").textContent), letter => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));

    return new Profile(await new Response(stream).json());
  }

  constructor(data) {
    Object.assign(this, data);
    this.tree = new Tree(data.nodes);
    this.hasInlined = this.tree.isInlined.includes(1);
    this.shortNames = [];
  }

  /** Applications, images and "[truncated]" are frames too, but not functions. */
  isFunction(id) {
    return id !== NONE && this.functions.kind[id] !== "group";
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

  hasText(file) {
    return file !== NONE && Object.keys(this.files[file].lines).length > 0;
  }

  whyNoCode(id, isSource) {
    const image = this.images[this.functions.image[id]];

    if (!this.hasCode)
      return "this page was made with --no-source.";
    if (isSource && !image.hasLines)
      return "the image has no debug information.";
    return `${image.whyNoCode || "only the hot functions are in this page; opannotate has the rest"}.`;
  }
}
