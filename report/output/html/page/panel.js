// Lanes under a time axis, with their titles, legend and tooltips.
import { describeMark } from "./details.js";
import { element, fill, hideTooltip, showTooltip } from "./dom.js";
import { momentText, roundStep } from "./format.js";
import { markAt } from "./marks.js";
import { freshPen, paintLane } from "./paint.js";
import { swatch, themeColour } from "./palette.js";
import { Picker } from "./picker.js";
import { addGestures, shareAt } from "./view.js";
/** @import { Charts, Lane, Span } from "./types.js" */
/** @import { View } from "./view.js" */

const AXIS_PX = 24;
const TICK_SPACING_PX = 80;
const TITLE_PX = 16;
const OVERVIEWS_PX = 512;
const ROOMY_LANES = 12;
const REST_MS = 200;
const POINTER_REACH_PX = 4;

/** @type {Record<string, string>} */
const LEGEND_TITLES = {
  overview: "GPU",
  thread: "Calls",
  stream: "GPU",
  "host-timed": "GPU",
  gaps: "Gaps",
  faults: "Faults",
  unseen: "Not seen",
  migrations: "Migrations",
};

/** @param {Lane} lane @param {number} laneCount */
function heightOf(lane, laneCount) {
  if (lane.kind === "overview") return Math.min(Math.max(OVERVIEWS_PX / laneCount, 2), 22);
  if (lane.kind === "site") return 18;
  if (lane.kind === "steps") return 26;
  if (lane.kind === "memory" || lane.kind === "migrations") return 64;
  return laneCount > ROOMY_LANES ? 22 : 34;
}

/** @param {Lane[]} lanes */
function legendOf(lanes) {
  /** @type {Map<string, Set<string>>} */
  const groups = new Map();
  for (const { kind, series } of lanes) {
    const title = LEGEND_TITLES[kind];
    if (!title) continue;
    groups.set(title, new Set([...(groups.get(title) ?? []), ...series.map((s) => s.category)]));
  }
  return [...groups].map(([title, categories]) =>
    element(
      "div",
      "",
      element("b", "", title),
      ...[...categories].map((name) => element("span", "key", swatch(name), name)),
    ),
  );
}

export class Panel {
  /** @param {Charts} charts @param {View} view @param {string} label for screen readers */
  constructor(charts, view, label) {
    this.charts = charts;
    this.view = view;
    /** @type {{lane: Lane, top: number, height: number}[]} */
    this.rows = [];
    this.height = AXIS_PX;
    this.titles = element("div", "titles");
    this.canvas = Object.assign(element("canvas"), { role: "application", ariaLabel: label });
    this.legend = element("div", "legend");
    this.picker = new Picker(this);
    this.node = element("div", "panel", this.titles, this.canvas, this.picker.node, this.legend);
    addGestures(this.canvas, view);
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.timer = 0;
    view.painters.push(() => this.paintSoon());
  }

  /** @param {Lane[]} lanes */
  setLanes(lanes) {
    this.picker.pick(null);
    this.height = AXIS_PX;
    this.rows = lanes.map((lane) => {
      const height = heightOf(lane, lanes.length);
      this.height += height;
      return { lane, top: this.height - height, height };
    });
    const stride = Math.ceil(TITLE_PX / (this.rows[0]?.height ?? TITLE_PX));
    const titled = this.rows.filter((_, index) => index % stride === 0);
    fill(
      this.titles,
      titled.map(({ lane, top, height }) => {
        const title = Object.assign(element("div", lane.kind, lane.title), { title: lane.title });
        title.style.top = `${top + (height - TITLE_PX) / 2}px`;
        return title;
      }),
    );
    fill(this.legend, legendOf(lanes));
    this.canvas.style.height = `${this.height}px`;
    this.node.hidden = lanes.length === 0;
    this.view.repaint();
  }

  /** @param {MouseEvent} event */
  eventAt(event, reachPx = POINTER_REACH_PX) {
    const { view, canvas } = this;
    const y = event.clientY - canvas.getBoundingClientRect().top;
    const lane = this.rows.find(({ top, height }) => y >= top && y < top + height)?.lane;
    const ns = view.from + shareAt(event, canvas) * view.length;
    const found = lane && markAt(lane, ns, (reachPx * view.length) / canvas.clientWidth, view);
    return found ? { lane, ...found } : null;
  }

  /** @param {PointerEvent} event */
  point(event) {
    const found = event.buttons ? null : this.eventAt(event);
    if (found)
      showTooltip(event, describeMark(this.charts, found.lane, found.category, found.mark));
    else hideTooltip();
  }

  /** @param {CanvasRenderingContext2D} pen @param {Span} span @param {number} top
   * @param {number} height @param {string} colour */
  paintFrame(pen, span, top, height, colour) {
    const width = this.canvas.clientWidth;
    const [left, right] = [span.from, span.to].map((ns) =>
      Math.min(Math.max(((ns - this.view.from) * width) / this.view.length, -4), width + 4),
    );
    pen.strokeStyle = themeColour(colour);
    pen.lineWidth = 2;
    pen.strokeRect(left - 1, top + 1, right - left + 2, height - 2);
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} width */
  paintAxis(pen, width) {
    const { from, to, length } = this.view;
    const step = roundStep((length * TICK_SPACING_PX) / width);
    for (let tick = 0; tick < length / step; tick++) {
      const ns = (Math.ceil(from / step) + tick) * step;
      const x = Math.round(((ns - from) * width) / length);
      const text = momentText(ns, step, to);
      pen.fillStyle = themeColour("line");
      pen.fillRect(x, 4, 1, this.height);
      pen.fillStyle = themeColour("muted");
      if (x + 5 + pen.measureText(text).width < width) pen.fillText(text, x + 5, AXIS_PX / 2);
    }
  }

  /** A panel that is out of sight waits until the view rests, so that it slows no gesture. */
  paintSoon() {
    this.picker.dropIfGone();
    const { top, bottom } = this.canvas.getBoundingClientRect();
    clearTimeout(this.timer);
    if (top > innerHeight || bottom < 0) this.timer = setTimeout(() => this.paint(), REST_MS);
    else this.paint();
  }

  paint() {
    const width = this.canvas.clientWidth;
    if (!width) return;
    const pen = freshPen(this.canvas, this.height);
    const { view, charts } = this;
    this.paintAxis(pen, width);
    for (const { lane, top, height } of this.rows) {
      const inset = Math.min(Math.floor(height / 6), 5);
      const place = { width, top: top + inset, height: height - 2 * inset };
      pen.fillStyle = themeColour("line");
      if (inset) pen.fillRect(0, top, width, 1);
      paintLane({ pen, span: view, ...place, sites: view.sites, texts: charts.texts }, lane);
      const { picked } = this.picker;
      if (picked?.lane === lane)
        this.paintFrame(pen, { from: picked.mark.start, to: picked.mark.end }, top, height, "text");
    }
    if (view.band) this.paintFrame(pen, view.band, AXIS_PX, this.height - AXIS_PX, "accent");
  }
}
