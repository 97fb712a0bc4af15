// @ts-check
/* The state of the page in the URL's fragment, and its steps in the browser's history. */
/* exported Address */

/** @typedef {Record<string, string>} State */

const DEFAULTS = {
  event: "0", app: "", time: "", zoom: "", inverted: "", old: "", search: "", sort: "", fn: "",
  tab: "", thread: "", apart: "",
};

const MOVING_KEY = /^(Arrow|Page|Home$|End$)/;

class Address {
  /**
   * The fragment may have been edited, or be that of another page. So its values are checked.
   * @param {Record<string, (value: string) => boolean>} checks
   * @param {() => void} onChange
   */
  constructor(checks, onChange) {
    this.checks = checks;
    this.isMoving = false;
    this.isKeyHeld = false;

    /** The part of the state whose further changes by keys belong to the latest step. */
    this.openPart = "";

    /** A fragment that waits for a key's release, since browsers limit the rate of changes. */
    this.waiting = "";
    addEventListener("keydown", event => this.notePress(event), true);
    addEventListener("keyup", () => this.noteRelease(), true);
    addEventListener("pointerdown", () => this.endStep(), true);
    addEventListener("hashchange", () => {
      this.waiting = "";
      this.endStep();
      onChange();
    });
  }

  /** @param {KeyboardEvent} event */
  notePress(event) {
    if (["Enter", "Tab", "Escape"].includes(event.key))
      this.endStep();
    this.isMoving = MOVING_KEY.test(event.key);
    this.isKeyHeld = event.repeat;
  }

  noteRelease() {
    this.isKeyHeld = false;
    this.flush();
  }

  endStep() {
    this.noteRelease();
    this.isMoving = false;
    this.openPart = "";
  }

  flush() {
    if (this.waiting)
      history.replaceState(null, "", this.waiting);
    this.waiting = "";
  }

  /** Returns the state, and the parts of the fragment that mean nothing in this page. */
  read() {
    /** @type {State} */
    const state = { ...DEFAULTS };
    /** @type {string[]} */
    const ignored = [];

    new URLSearchParams(location.hash.slice(1)).forEach((value, key) => {
      const isKnown = Object.keys(DEFAULTS).includes(key);

      if (isKnown && (value === state[key] || !this.checks[key] || this.checks[key](value)))
        state[key] = value;
      else
        ignored.push(value ? `${key}=${value}` : key);
    });
    return { state, ignored };
  }

  /**
   * Each change is a step for the Back button. Typing a search is one step, and so is a series of arrow keys.
   * @param {State} state
   * @param {string} part The part of the state that the user has changed.
   */
  write(state, part) {
    const unusual = Object.entries(DEFAULTS).filter(([key, usual]) => state[key] !== usual);
    const fragment = `#${new URLSearchParams(unusual.map(([key]) => [key, state[key]]))}`;
    const isGradual = part === "search" || this.isMoving;

    if (isGradual && part === this.openPart) {
      this.waiting = fragment;
      if (!this.isKeyHeld)
        this.flush();
      return;
    }
    this.flush();
    if (fragment !== (location.hash || "#")) {
      history.pushState(null, "", fragment);
      this.openPart = isGradual ? part : "";
    }
  }
}
