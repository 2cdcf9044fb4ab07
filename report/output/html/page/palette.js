// How each category looks. The hues are Okabe and Ito's, and within one legend no two categories
// share a texture, so the page also reads in grey.
import { element } from "./dom.js";

const TILE_PX = 6;
const INK_SHARE = 0.42;

/** Where in a tile a texture has ink. @type {Record<string, (x: number, y: number) => boolean>} */
const TEXTURES = {
  plain: () => false,
  rising: (x, y) => (x + y) % 6 < 1.5,
  falling: (x, y) => (x - y + 6) % 6 < 1.5,
  cross: (x, y) => (x + y) % 6 < 1 || (x - y + 6) % 6 < 1,
  upright: (x) => x % 3 < 1,
  level: (_, y) => y % 3 < 1,
  band: (_, y) => y < 3,
  post: (x) => x < 3,
  dots: (x, y) => Math.hypot(x - 3, y - 3) < 1.5,
  grain: (x, y) => x % 3 < 1 && y % 3 < 1,
  grid: (x, y) => x < 1 || y < 1,
  check: (x, y) => x < 3 === y < 3,
};

const HUES = {
  red: "#e2621b",
  orange: "#e69f00",
  yellow: "#d9c72e",
  green: "#1aa37c",
  sky: "#56b4e9",
  blue: "#1f78c1",
  purple: "#cc79a7",
  grey: "#7a8491",
  pale: "#a4aebb",
};

/** @type {[keyof typeof HUES, string, string[]][]} */
const LOOKS = [
  ["red", "rising", ["pageable", "staging", "d2h"]],
  ["blue", "plain", ["pinned", "blocking-call", "copy call", "h2d"]],
  ["purple", "dots", ["managed", "page-faults", "gpu-fault"]],
  ["sky", "level", ["device", "driver", "d2d"]],
  ["green", "grain", ["kernel", "launch"]],
  ["yellow", "upright", ["memset", "context-init", "throttling"]],
  ["yellow", "cross", ["module-load", "set-up", "thrashing"]],
  ["orange", "falling", ["allocation", "allocate or free", "cpu-fault", "array"]],
  ["pale", "band", ["host", "waiting", "no GPU times"]],
  ["pale", "plain", ["steps"]],
  ["grey", "post", ["engine", "other call", "not recorded"]],
  ["grey", "grid", ["profiler", "removed by the size limit"]],
];

/** @param {string} category */
export function lookOf(category) {
  const [hue, texture] = LOOKS.find(([, , names]) => names.includes(category)) ?? ["grey", "check"];
  return { colour: HUES[hue], texture: TEXTURES[texture] };
}

/** @param {string} category */
export function colourOf(category) {
  return lookOf(category).colour;
}

/** @type {Map<string, HTMLCanvasElement>} */
const tiles = new Map();

/** @param {string} category */
function tileOf(category) {
  const size = Math.round(TILE_PX * devicePixelRatio);
  const key = `${size} ${category}`;
  const known = tiles.get(key);
  if (known) return known;
  const { colour, texture } = lookOf(category);
  const tile = Object.assign(element("canvas"), { width: size, height: size });
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = colour;
  pen.fillRect(0, 0, size, size);
  pen.fillStyle = `rgb(255 255 255 / ${INK_SHARE})`;
  const at = (/** @type {number} */ pixel) => ((pixel + 0.5) * TILE_PX) / size;
  for (let y = 0; y < size; y++) {
    for (let x = 0; x < size; x++) if (texture(at(x), at(y))) pen.fillRect(x, y, 1, 1);
  }
  tiles.set(key, tile);
  return tile;
}

/** @param {CanvasRenderingContext2D} pen scaled to CSS pixels @param {string} category */
export function patternOf(pen, category) {
  const pattern = /** @type {CanvasPattern} */ (pen.createPattern(tileOf(category), "repeat"));
  pattern.setTransform(new DOMMatrix().scale(1 / devicePixelRatio));
  return pattern;
}

/** @param {string} category @param {string} className */
export function swatch(category, className = "swatch") {
  const node = element("span", className);
  node.style.background = `url(${tileOf(category).toDataURL()}) 0 0 / ${TILE_PX}px`;
  return node;
}

/** A colour of the current theme. @param {string} name */
export function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
