// Paints one lane on a canvas.
import { bytesText, countText, directionText, rateText, timeText } from "./format.js";
import { SEVERAL, isSolid, isWithin } from "./marks.js";
import { colourOf, patternOf, themeColour } from "./palette.js";
/** @import { Lane, Mark, Span } from "./types.js" */

/**
 * @typedef {object} Strip where a lane goes
 * @property {CanvasRenderingContext2D} pen
 * @property {Span} span
 * @property {number} width
 * @property {number} top
 * @property {number} height
 * @property {Set<number>} sites whose marks stand out
 * @property {string[]} texts
 */

const COLUMN_PX = 2;
/** Events that are narrower go into columns, whose height is the share of time that was busy. */
const MIN_BOX_PX = 3;
const MIN_TEXTURE_PX = 4;
const MIN_COLUMN_SHARE = 0.25;
const MIN_LABEL_PX = 44;
const MIN_CUT_LABEL_PX = 110;
/** A gap whose main cause explains less than this is labelled "mostly". */
const WHOLE_CAUSE_SHARE = 0.9;
const FADED = 0.4;

/** Spreads `value` evenly over the columns that the mark covers.
 * @param {Strip} strip @param {Float64Array} columns @param {Mark} mark @param {number} value */
function spread(strip, columns, mark, value) {
  const perNs = strip.width / COLUMN_PX / (strip.span.to - strip.span.from);
  const from = (mark.start - strip.span.from) * perNs;
  const to = Math.max((mark.end - strip.span.from) * perNs, from + 1e-6);
  for (let at = Math.max(Math.floor(from), 0); at < Math.min(to, columns.length); at++)
    columns[at] += (value * (Math.min(to, at + 1) - Math.max(from, at))) / (to - from);
}

/** @param {Strip} strip */
function newColumns(strip) {
  return new Float64Array(Math.ceil(strip.width / COLUMN_PX));
}

/** @typedef {{fill: CanvasPattern | string, alpha: number, columns: Float64Array}} Layer */

/** @param {Strip} strip @param {Layer[]} layers */
function sumOf(strip, layers) {
  const sums = newColumns(strip);
  for (const { columns } of layers)
    for (let at = 0; at < sums.length; at++) sums[at] += columns[at];
  return sums;
}

/** @param {Strip} strip @param {Layer[]} layers @param {(sum: number) => number} shareOfHeight */
function paintColumns(strip, layers, shareOfHeight) {
  const { pen, top, height } = strip;
  const sums = sumOf(strip, layers);
  const floors = newColumns(strip).fill(top + height);
  for (const { fill, alpha, columns } of layers) {
    pen.beginPath();
    columns.forEach((value, at) => {
      if (!value) return;
      const tall = (value / sums[at]) * shareOfHeight(sums[at]) * height;
      floors[at] -= tall;
      pen.rect(at * COLUMN_PX, floors[at], COLUMN_PX, tall);
    });
    pen.fillStyle = fill;
    pen.globalAlpha = alpha;
    pen.fill();
  }
  pen.globalAlpha = 1;
}

/** Text on a plate, which keeps it legible on any texture.
 * @param {Strip} strip @param {string} text @param {number} left @param {number} middle
 * @param {number} room */
function paintLabel({ pen }, text, left, middle, room) {
  const whole = pen.measureText(text).width;
  if (whole > room - 8) text = `${text.slice(0, Math.floor((text.length * (room - 20)) / whole))}…`;
  const width = Math.min(pen.measureText(text).width, room - 8);
  pen.fillStyle = themeColour("plate");
  pen.beginPath();
  pen.roundRect(left, middle - 8, width + 8, 16, 3);
  pen.fill();
  pen.fillStyle = themeColour("text");
  pen.fillText(text, left + 4, middle + 0.5, width);
}

/** @param {Lane} lane @param {string} category @param {Mark} mark @param {string[]} texts */
function labelsOf(lane, category, mark, texts) {
  const name = texts[mark.name];
  const time = timeText(mark.end - mark.start);
  if (lane.kind === "site" || lane.kind === "overview") return [];
  if (lane.kind === "steps")
    return [`${countText(mark.count)} steps of ${timeText(mark.busy / mark.count)}`];
  if (lane.kind === "gaps" && mark.amount < WHOLE_CAUSE_SHARE * mark.busy)
    return [`mostly ${category} · ${time}`, `mostly ${category}`];
  if (directionText(name) === name) return [`${name || category} · ${time}`, name || category];
  const size =
    bytesText(mark.amount) + (mark.count > 1 ? ` in ${countText(mark.count)} copies` : "");
  return [`${name} ${size} ${category} · ${time}`, `${name} ${size}`, name];
}

/** @param {Strip} strip @param {Lane} lane @param {string} category @param {Mark} mark
 * @param {Layer} layer */
function paintBox(strip, lane, category, mark, layer) {
  const { pen, span, width, top, height } = strip;
  const perNs = width / (span.to - span.from);
  const left = Math.max((mark.start - span.from) * perNs, -1);
  const wide = Math.min((mark.end - span.from) * perNs, width + 1) - left;
  pen.globalAlpha = layer.alpha;
  pen.fillStyle = layer.fill;
  pen.fillRect(left, top, wide - 0.75, height);
  pen.globalAlpha = layer.alpha < 1 ? 0.65 : 1;
  const labels = wide < MIN_LABEL_PX ? [] : labelsOf(lane, category, mark, strip.texts);
  const label =
    labels.find((text) => pen.measureText(text).width < wide - 16) ??
    (wide > MIN_CUT_LABEL_PX && labels.at(-1));
  if (label) paintLabel(strip, label, Math.max(left, 0) + 3, top + height / 2, wide - 7);
  pen.globalAlpha = 1;
}

/** @param {Strip} strip @param {Lane} lane */
function paintEvents(strip, lane) {
  const nsPerPx = (strip.span.to - strip.span.from) / strip.width;
  /** @type {Layer[]} */
  const layers = [];
  for (const { category, marks } of lane.series) {
    const look =
      strip.height < MIN_TEXTURE_PX ? colourOf(category) : patternOf(strip.pen, category);
    const fill = lane.kind === "site" ? themeColour("text") : look;
    const [bold, faded] = [1, FADED].map((alpha) => ({ fill, alpha, columns: newColumns(strip) }));
    layers.push(...(strip.sites.size ? [bold, faded] : [bold]));
    for (const mark of marks) {
      if (!isWithin(mark, strip.span)) continue;
      const isOther = strip.sites.size && mark.site > SEVERAL && !strip.sites.has(mark.site);
      const layer = isOther && lane.kind !== "site" ? faded : bold;
      if (isSolid(mark) && mark.busy >= MIN_BOX_PX * nsPerPx)
        paintBox(strip, lane, category, mark, layer);
      else spread(strip, layer.columns, mark, Math.max(mark.busy, 1) / nsPerPx / COLUMN_PX);
    }
  }
  const least = lane.kind === "site" ? 1 : MIN_COLUMN_SHARE;
  paintColumns(strip, layers, (busy) => Math.min(Math.max(busy, least), 1));
}

/** @param {Strip} strip @param {Lane} lane */
function paintMigrations(strip, lane) {
  const layers = lane.series.map(({ category, marks }) => {
    const columns = newColumns(strip);
    for (const mark of marks)
      if (isWithin(mark, strip.span)) spread(strip, columns, mark, mark.amount);
    return { fill: patternOf(strip.pen, category), alpha: 1, columns };
  });
  const most = Math.max(...sumOf(strip, layers));
  const columnNs = ((strip.span.to - strip.span.from) * COLUMN_PX) / strip.width;
  paintColumns(strip, layers, (bytes) => Math.max(bytes / most, 0.03));
  if (most)
    paintLabel(strip, `up to ${rateText((most / columnNs) * 1e9)}`, 3, strip.top + 10, strip.width);
}

/** @param {Strip} strip @param {Lane} lane */
function paintLevels(strip, lane) {
  const { pen, span, width, top, height } = strip;
  const { category, marks } = lane.series[0];
  const peak = marks.reduce((most, mark) => Math.max(most, mark.amount), 0);
  const levels = new Float64Array(Math.ceil(width));
  const perNs = width / (span.to - span.from);
  for (const mark of marks) {
    const last = Math.min(Math.floor((mark.end - span.from) * perNs), levels.length - 1);
    for (let at = Math.max(Math.floor((mark.start - span.from) * perNs), 0); at <= last; at++)
      levels[at] = Math.max(levels[at], mark.amount);
  }
  pen.beginPath();
  pen.moveTo(-2, top + height);
  levels.forEach((bytes, at) => {
    const y = top + height - (height * bytes) / peak;
    pen.lineTo(at || -2, y);
    pen.lineTo(at + 1, y);
  });
  pen.strokeStyle = pen.fillStyle = colourOf(category);
  pen.lineWidth = 1.5;
  pen.stroke();
  pen.lineTo(levels.length, top + height);
  pen.globalAlpha = FADED;
  pen.fill();
  pen.globalAlpha = 1;
  paintLabel(strip, `peak ${bytesText(peak)}`, 3, top + 12, width);
}

/** @param {Strip} strip @param {Lane} lane */
export function paintLane(strip, lane) {
  if (lane.kind === "memory") paintLevels(strip, lane);
  else if (lane.kind === "migrations") paintMigrations(strip, lane);
  else paintEvents(strip, lane);
}

/** Sizes a canvas to its box, which clears it. @param {HTMLCanvasElement} canvas
 * @param {number} height */
export function freshPen(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}
