// Lanes under a time axis, with their titles, legend and tooltips.
import { element, fill, hideTooltip, showTooltip } from "./dom.js";
import {
  bytesText,
  countText,
  directionText,
  momentText,
  percentText,
  roundStep,
  timeText,
} from "./format.js";
import { SEVERAL, markAt } from "./marks.js";
import { freshPen, paintLane } from "./paint.js";
import { swatch, themeColour } from "./palette.js";
import { addGestures, shareAt } from "./view.js";
/** @import { Charts, Lane, Mark } from "./types.js" */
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

/** @param {Charts} charts @param {Lane} lane @param {string} category @param {Mark} mark */
function describeMark(charts, lane, category, mark) {
  if (lane.kind === "memory") return [`${bytesText(mark.amount)} of ${category} memory in use`];
  const isGap = lane.kind === "gaps";
  const name = directionText(charts.texts[mark.name]);
  const site = mark.site === SEVERAL ? "several lines" : charts.texts[mark.site];
  const length = timeText(mark.end - mark.start);
  const start = momentText(mark.start, Math.max(mark.end - mark.start, 1000) / 10, mark.end);
  return [
    isGap ? `Gap: ${category}` : [name, directionText(category)].filter(Boolean).join(" · "),
    lane.kind === "overview" && lane.title,
    mark.count === 1
      ? `${length}, at ${start}`
      : `${countText(mark.count)} events, busy for ${timeText(mark.busy)} of ${length}, from ${start}`,
    isGap && `For ${percentText(mark.amount / mark.busy)} of it, ${charts.causes[category]}.`,
    !isGap && mark.amount > 0 && bytesText(mark.amount),
    site && element("code", "", isGap ? `before ${site}` : site),
  ];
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
    this.canvas = Object.assign(element("canvas"), { role: "img", ariaLabel: label });
    this.legend = element("div", "legend");
    this.node = element("div", "panel", this.titles, this.canvas, this.legend);
    addGestures(this.canvas, view);
    this.canvas.addEventListener("pointermove", (event) => this.point(event));
    this.canvas.addEventListener("pointerleave", hideTooltip);
    this.timer = 0;
    view.painters.push(() => this.paintSoon());
  }

  /** @param {Lane[]} lanes */
  setLanes(lanes) {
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
  laneAt({ offsetY }) {
    return this.rows.find(({ top, height }) => offsetY >= top && offsetY < top + height)?.lane;
  }

  /** @param {PointerEvent} event */
  point(event) {
    const { view, canvas } = this;
    const lane = event.buttons ? undefined : this.laneAt(event);
    const ns = view.from + shareAt(event, canvas) * view.length;
    const found = lane && markAt(lane, ns, (POINTER_REACH_PX * view.length) / canvas.clientWidth);
    if (found) showTooltip(event, describeMark(this.charts, lane, found.category, found.mark));
    else hideTooltip();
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
      paintLane({ pen, span: view, ...place, site: view.site, texts: charts.texts }, lane);
    }
  }
}
