// @ts-check
/* A list of buttons that is one stop for the Tab key. Arrow keys move within it. */
/* global isShortcut */
/* exported FocusGroup */

/** @type {Record<string, number>} */
const MOVES_IN_COLUMN = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity };

/** @type {Record<string, number>} */
const MOVES_IN_ROW = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

class FocusGroup {
  /**
   * @param {HTMLElement} container
   * @param {"row" | "column"} direction
   * @param {(button: HTMLElement) => void} [onMove]
   */
  constructor(container, direction, onMove) {
    this.container = container;
    this.moves = direction === "row" ? MOVES_IN_ROW : MOVES_IN_COLUMN;
    this.onMove = onMove;
    container.addEventListener("keydown", event => this.press(event));
    container.addEventListener("focusin", () => this.setStop());
  }

  get buttons() {
    return [...this.container.querySelectorAll("button")];
  }

  /** The stop is the button that has the focus, or else the chosen one, or else the first. */
  setStop() {
    const { buttons } = this;
    const stop = buttons.find(button => button === document.activeElement) ||
                 buttons.find(button => button.closest("[aria-current=true], [aria-selected=true], [aria-sort]")) ||
                 buttons[0];

    for (const button of buttons)
      button.tabIndex = button === stop ? 0 : -1;
    return stop;
  }

  /**
   * Replaces the contents. If they had the focus, it goes to the button with the same value, or to the stop.
   * @param {Node[]} contents
   */
  replace(contents) {
    const focused = this.buttons.find(button => button === document.activeElement);

    this.container.replaceChildren(...contents);

    const stop = this.setStop();

    if (focused)
      (this.buttons.find(button => button.value === focused.value) || stop || this.container)
        .focus({ preventScroll: true });
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const buttons = this.buttons.filter(button => button.offsetParent);
    const index = buttons.findIndex(button => button === event.target);
    const step = this.moves[event.key];

    if (index < 0 || !step || isShortcut(event))
      return;

    const next = buttons[Math.min(Math.max(index + step, 0), buttons.length - 1)];

    event.preventDefault();
    next.focus();
    if (this.onMove)
      this.onMove(next);
  }
}
