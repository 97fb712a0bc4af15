/* Names and numbers for people, and small helpers for the DOM. Names only ever become text nodes. */
/* exported byId, element, swatch, colour, fitCanvas, showTooltip, hideTooltip */
/* exported sampleCount */
/* exported shortName, baseName, count, percent, change, duration, clockTime, makeMatcher */

const LONGEST_WHOLE_NAME = 40;
const RETURN_TYPE = /^(?!operator)(?:[\w:*&]|<…>| (?!new|delete))+? (?=[\w:~<…>]+<…>\()/;

const byId = id => document.getElementById(id);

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

/** Folds what is inside a long C++ name's brackets, and drops its return type and "std::". */
function shortName(name) {
  const kept = /\(anonymous namespace\)|operator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|[^]/gy;
  let folded = "";
  let depth = 0;

  if (name.length <= LONGEST_WHOLE_NAME || !/::|^\w[\w *&]*[<(]/.test(name))
    return name;
  for (const piece of name.match(kept)) {
    const opens = piece === "<" || piece === "(";

    if ((piece === ">" || piece === ")") && depth)
      depth--;
    if (!depth)
      folded += opens ? `${piece}…` : piece;
    depth += opens;
  }
  if (depth)
    return name;
  return folded.replace(RETURN_TYPE, "").replace(/\bstd::(?:__\w+::)?|\b__gnu_cxx::/g, "");
}

const baseName = path => path.slice(path.lastIndexOf("/") + 1) || path;
const count = number => number.toLocaleString("en-US");
const sampleCount = number => `${count(number)} ${number === 1 ? "sample" : "samples"}`;
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;

/** The difference of two shares, in percentage points. */
function change(points) {
  const text = Math.abs(100 * points).toFixed(2);

  return Number(text) ? `${points > 0 ? "+" : "−"}${text}` : text;
}

function duration(milliseconds) {
  const units = [["d", 86400e3], ["h", 3600e3], ["min", 60e3], ["s", 1e3]];
  const [unit, size] = units.find(([, length]) => milliseconds >= length) || ["ms", 1];

  return `${Number((milliseconds / size).toPrecision(3))} ${unit}`;
}

function clockTime(milliseconds, withDate) {
  const date = new Date(milliseconds);
  const local = new Date(milliseconds - date.getTimezoneOffset() * 60e3).toISOString();

  return local.slice(withDate ? 0 : 11, 19).replace("T", " ");
}

/** Returns null for an empty search, and throws if a regular expression is invalid. */
function makeMatcher(search) {
  if (search.length > 2 && search.startsWith("/") && search.endsWith("/")) {
    const pattern = new RegExp(search.slice(1, -1));

    return name => pattern.test(name);
  }
  return search ? name => name.toLowerCase().includes(search.toLowerCase()) : null;
}
