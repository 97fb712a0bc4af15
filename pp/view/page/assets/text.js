/* Names and numbers for people, and small helpers for the DOM. Names only ever become text nodes. */
/* exported byId, element, swatch, colour, fitCanvas, showTooltip, hideTooltip */
/* exported isShortcut, foldName, shortName, baseName, count, sampleCount, percent, weightText, duration, clockTime */

const LONGEST_WHOLE_NAME = 40;
const SCRIPT_FILE = / \([^()]*\)$/;
const RETURN_TYPE = /^(?!operator)(?:[\w:*&]|<…>| (?!new|delete))+? (?=[\w:~<…>]+<…>\()/;

const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** Such keys are the browser's: Alt with an arrow goes back. AltGr, which types characters, is not one. */
const isShortcut = event => (event.altKey || event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");

/** @returns {HTMLElement} */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);

  made.append(...children);
  return made;
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

function swatch(name) {
  const made = element("span", { className: "swatch" });

  made.style.background = `var(--${name})`;
  return made;
}

/** Clears the canvas, and returns a context whose units are CSS pixels. */
function fitCanvas(canvas) {
  const context = canvas.getContext("2d");

  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

function showTooltip(event, title, lines) {
  const tooltip = byId("tooltip");

  tooltip.replaceChildren(element("b", {}, title), ...lines.map(line => element("div", {}, line)));
  tooltip.hidden = false;
  tooltip.style.left = "0";

  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const fitsBelow = event.clientY + 18 + height < innerHeight;
  const rightmost = document.documentElement.clientWidth - width - 4;

  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, rightmost))}px`;
  tooltip.style.top = `${fitsBelow ? event.clientY + 18 : Math.max(4, event.clientY - height - 8)}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** The outer brackets of Rust's "<T as Trait>::f" and "slice::<impl [T]>::f" say whose function it is. */
const namesOwner = (name, at) => /^<*$/.test(name.slice(0, at)) || name.startsWith("<impl ", at);

/** Folds what is inside a long C++ or Rust name's brackets, and drops its return type. */
function foldName(name) {
  const kept = /\(anonymous namespace\)|operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|[^]/gy;
  let folded = "";
  let depth = 0;

  if (name.length <= LONGEST_WHOLE_NAME || !/::|^\w[\w *&]*[<(]/.test(name) || SCRIPT_FILE.test(name))
    return name;
  for (const { 0: piece, index } of name.matchAll(kept)) {
    const opens = piece === "(" || (piece === "<" && (depth > 0 || !namesOwner(name, index)));

    if ((piece === ">" || piece === ")") && depth)
      depth--;
    if (!depth)
      folded += opens ? `${piece}…` : piece;
    depth += opens;
  }
  return depth ? name : folded.replace(RETURN_TYPE, "");
}

/** A long C++ name is displayed folded, and without "std::". */
function shortName(name) {
  return name.length <= LONGEST_WHOLE_NAME ? name : foldName(name).replace(/\bstd::(?:__\w+::)?|\b__gnu_cxx::/g, "");
}

const baseName = path => path.slice(path.lastIndexOf("/") + 1) || path;
const count = number => number.toLocaleString("en-US");
const sampleCount = number => `${count(number)} ${number === 1 ? "sample" : "samples"}`;
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;

/**
 * Formats a time with three significant digits. Minutes, hours and days are used only once there are several, since
 * "90 s" is clearer than "1.5 min".
 */
function duration(milliseconds) {
  const units = [["d", 86400e3, 3], ["h", 3600e3, 2], ["min", 60e3, 5], ["s", 1e3, 0.9995], ["ms", 1, 0.9995]];
  const [unit, size] = units.find(([, length, least]) => milliseconds >= least * length) || ["µs", 1e-3];

  return milliseconds ? `${Number((milliseconds / size).toPrecision(3))} ${unit}` : "0 s";
}

/** A weight is in nanoseconds, or else a number of events. */
function weightText(weight, isTime, noun = "") {
  if (isTime)
    return duration(weight / 1e6);
  return weight.toLocaleString("en-US", weight < 1e6 ? { maximumFractionDigits: weight < 10 ? 1 : 0 } :
    { notation: "compact", maximumSignificantDigits: 3 }) + noun;
}

function clockTime(milliseconds, withDate) {
  const date = new Date(milliseconds);
  const local = new Date(milliseconds - date.getTimezoneOffset() * 60e3).toISOString();

  return local.slice(withDate ? 0 : 11, 19).replace("T", " ");
}
