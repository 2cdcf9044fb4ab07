// The timeline and the memory chart, which share one view of one process.
import { Address } from "./address.js";
import { button, byId, element, fill, hideTooltip, section } from "./dom.js";
import { SIGHTS, steadyLane } from "./focus.js";
import { momentText, timeText } from "./format.js";
import { extentOf, isSolid, isWithin, marksOf, ofKinds, unpackLane } from "./marks.js";
import { freshPen, paintLane } from "./paint.js";
import { themeColour } from "./palette.js";
import { Panel } from "./panel.js";
import { keysHelp } from "./picker.js";
import { View, onDrag } from "./view.js";
/** @import { Focus, FocusKind, Sight } from "./focus.js" */
/** @import { Lane, Mark, Result } from "./types.js" */

const MAP_PX = 36;
/** The bar at the top of the page, and the margins around a section. */
const BAR_PX = 72;
/** Merged events that cover more than this hide detail that a reader would miss. */
const BLUR_PX = 4;
const GPU_LANES = ["stream", "host-timed", "faults", "migrations"];
const MEMORY_LANES = ["memory", "migrations"];

/** Each GPU's streams and then its gaps. @param {Lane[]} lanes */
function byGpu(lanes) {
  const gpuOf = (/** @type {Lane} */ lane) => Number(lane.title.match(/^GPU (\d+)/)?.[1] ?? 1e9);
  return ofKinds(lanes, ["stream", "gaps"]).sort((a, b) => gpuOf(a) - gpuOf(b));
}

export class Timeline {
  /** @param {Result} result */
  constructor(result) {
    const { charts } = result;
    this.result = result;
    this.view = new View({ from: charts.from_ns, to: charts.to_ns });
    this.processes = charts.processes.map((one) => ({ ...one, lanes: one.lanes.map(unpackLane) }));
    this.detailed = this.processes.filter((process) => process.detailed);
    this.detailed.sort((a, b) => (b.cost_ns ?? 0) - (a.cost_ns ?? 0));
    /** The position in the result of the process that was asked for, which may have no detail. */
    this.process = this.detailed[0]?.index ?? 0;
    /** @type {?Focus} */
    this.focus = null;
    /** @type {?Sight} */
    this.sight = null;
    this.onFocus = () => {};
    this.address = new Address(
      () => this.describe(),
      (fields) => this.restore(fields),
    );

    this.chooser = element(
      "select",
      "",
      ...this.detailed.map(({ title, cost_ns }) =>
        element("option", "", `${title} · held up ${timeText(cost_ns)}`),
      ),
    );
    this.chooser.ariaLabel = "Process";
    this.chooser.hidden = this.detailed.length < 2;
    this.chooser.addEventListener("change", () =>
      this.showProcess(this.detailed[this.chooser.selectedIndex].index),
    );
    this.missing = element("p", "alert");
    this.chip = element("span", "chip");
    this.status = Object.assign(element("p", "status"), { id: "view" });
    this.map = Object.assign(element("canvas", "map"), {
      title: "The whole run. Drag to choose a stretch.",
    });
    onDrag(this.map, (first, _, now) => this.showShares(first, now));
    this.events = new Panel(charts, this.view, "Calls, copies, kernels and gaps over time");
    this.memory = new Panel(charts, this.view, "Memory in use and migrations over time");
    this.ranks = new Panel(charts, this.view, "Copies and kernels of each process over time");
    this.ranks.setLanes(
      this.processes.flatMap(({ index, lanes }) =>
        ofKinds(lanes, ["overview"]).map((lane) => ({ ...lane, title: this.nameOf(index) })),
      ),
    );

    this.view.painters.push(() => this.paint());
    this.view.onMove = () => {
      hideTooltip();
      this.address.update();
    };
    new ResizeObserver(() => this.view.repaint()).observe(this.status);
    this.isLinked = this.address.read();
  }

  /** "rank 3" or "pid 4211". @param {number} index */
  nameOf(index) {
    const title = this.processes.find((process) => process.index === index)?.title;
    return title?.slice(title.lastIndexOf(", ") + 2) ?? `process ${index + 1}`;
  }

  /** A process without detail has only its overview. */
  get lanes() {
    return this.processes.find(({ index }) => index === this.process)?.lanes ?? [];
  }

  get gpuLanes() {
    return ofKinds(this.lanes, this.chooser.selectedIndex < 0 ? ["overview"] : GPU_LANES);
  }

  /** The fields of the address. Lists count from 1 there, as they do on the page. */
  describe() {
    const { focus, view } = this;
    return {
      ...(this.result.lengths.processes > 1 && { process: this.process }),
      ...(focus && { [focus.kind]: focus.position + 1 }),
      from: Math.round(view.from),
      to: Math.round(view.to),
    };
  }

  /** @param {Map<string, number>} fields any may be missing, or of another report */
  restore(fields) {
    const kind = /** @type {FocusKind[]} */ (Object.keys(SIGHTS)).find((key) => fields.has(key));
    const [process = Infinity, from = 0, to = 0] = ["process", "from", "to"].map((key) =>
      fields.get(key),
    );
    this.focus = kind ? { kind, position: (fields.get(kind) ?? 0) - 1 } : null;
    this.process = this.detailed[0]?.index ?? 0;
    this.process = process < this.result.lengths.processes ? process : this.bestProcess();
    this.arrange();
    if (to > from) this.view.show({ from, to });
    else if (this.sight?.span) this.view.show(this.sight.span);
    else this.showActivity();
  }

  /** @param {Lane[]} lanes @param {number} process */
  sightIn(lanes, process) {
    return this.focus && SIGHTS[this.focus.kind](this.result, this.focus.position, lanes, process);
  }

  /** The one that the focus names; or else one that has something of it, at best the present. */
  bestProcess() {
    const here = this.sightIn(this.lanes, this.process);
    if (!here) return this.process;
    if (here.process !== undefined) return here.process;
    const holder = this.detailed.find(({ lanes, index }) => this.sightIn(lanes, index)?.span);
    return here.span || !holder ? this.process : holder.index;
  }

  arrange() {
    const { lanes, view } = this;
    const { steady } = this.result;
    const sight = (this.sight = this.sightIn(lanes, this.process));
    if (!sight) this.focus = null;
    this.chooser.selectedIndex = this.detailed.findIndex(({ index }) => index === this.process);
    const hasDetail = this.chooser.selectedIndex >= 0;
    view.sites = new Set(sight?.sites);
    view.band = sight?.band;
    this.events.setLanes([
      ...(sight?.lane ? [sight.lane] : []),
      ...(steady?.process === this.process ? [steadyLane(steady)] : []),
      ...(hasDetail ? [] : this.gpuLanes.map((lane) => ({ ...lane, title: "GPU" }))),
      ...ofKinds(lanes, ["thread"]),
      ...byGpu(lanes),
      ...ofKinds(lanes, ["host-timed", "faults", "unseen"]),
    ]);
    this.memory.setLanes(ofKinds(lanes, MEMORY_LANES));
    const rank = this.processes.find(({ index }) => index === this.process)?.rank ?? null;
    this.missing.hidden = hasDetail;
    fill(this.missing, [
      `The page has no detail of ${this.nameOf(this.process)}. Report again `,
      ...(rank === null
        ? ["on its trace alone."]
        : ["with ", element("code", "", `--rank ${rank}`)]),
    ]);
    this.chip.hidden = !sight;
    if (sight) {
      fill(this.chip, [
        element(
          "span",
          "",
          element("b", "", sight.title),
          ...sight.caption,
          !sight.span && hasDetail && "has nothing to show here",
        ),
        button("×", () => this.show(null), `Stop showing this ${this.focus?.kind}`),
      ]);
    }
    hideTooltip();
    this.onFocus();
  }

  /** Start-up often takes most of a short run, and has nothing to show. */
  showActivity() {
    this.view.show(extentOf(marksOf(this.gpuLanes)) ?? this.view.whole, 0.02);
  }

  /** @param {number} first @param {number} second shares of the whole run */
  showShares(first, second) {
    const { from, to } = this.view.whole;
    const [low, high] = [first, second].map((at) => from + at * (to - from)).sort((a, b) => a - b);
    if (high > low) this.view.show({ from: low, to: high });
  }

  /** @param {?Focus} focus */
  show(focus) {
    this.address.visit(() => {
      this.focus = focus;
      this.process = this.bestProcess();
      this.arrange();
      if (this.sight?.span) this.view.show(this.sight.span);
    });
    this.reveal();
  }

  /** Keeps the stretch, so that ranks can be compared, unless the process did nothing in it.
   * @param {number} index */
  showProcess(index) {
    this.address.visit(() => {
      this.process = index;
      this.arrange();
      if (marksOf(this.gpuLanes).some((mark) => isWithin(mark, this.view))) return;
      if (this.sight?.span) this.view.show(this.sight.span);
      else this.showActivity();
    });
    this.reveal();
  }

  reveal() {
    const node = byId("timeline");
    node.scrollIntoView({ block: node.offsetHeight < innerHeight - BAR_PX ? "nearest" : "start" });
  }

  paintMap() {
    const { view } = this;
    const width = this.map.clientWidth;
    const pen = freshPen(this.map, MAP_PX);
    const strip = { pen, span: view.whole, width, sites: new Set(), texts: [] };
    const series = this.gpuLanes.flatMap((lane) => lane.series);
    paintLane({ ...strip, top: 10, height: MAP_PX - 13 }, { kind: "overview", title: "", series });
    if (this.sight?.lane) paintLane({ ...strip, top: 3, height: 4 }, this.sight.lane);
    const perNs = width / (view.whole.to - view.whole.from);
    const wide = Math.max(view.length * perNs, 4);
    const left = Math.min((view.from - view.whole.from) * perNs, width - wide);
    pen.fillStyle = themeColour("veil");
    pen.fillRect(0, 0, left, MAP_PX);
    pen.fillRect(left + wide, 0, width, MAP_PX);
    pen.strokeStyle = themeColour("accent");
    pen.lineWidth = 2;
    pen.strokeRect(left + 1, 1, wide - 2, MAP_PX - 2);
  }

  paint() {
    const { view } = this;
    const width = this.map.clientWidth;
    if (!width) return;
    this.paintMap();
    const [from, to] = [view.from, view.to].map((ns) => momentText(ns, view.length / 100, view.to));
    const option = (/** @type {string} */ text) => text.replace(" ", "");
    const isBlurred = (/** @type {Mark} */ mark) =>
      !isSolid(mark) &&
      isWithin(mark, view) &&
      mark.end - mark.start > (BLUR_PX * view.length) / width;
    const isCoarse = this.events.rows.some(
      ({ lane }) => lane.kind !== "site" && lane.series.some(({ marks }) => marks.some(isBlurred)),
    );
    fill(this.status, [
      `${from} to ${to} (${timeText(view.length)}). `,
      isCoarse && "Small events are merged here. To see each one, report again with ",
      isCoarse && element("code", "", `--from ${option(from)} --to ${option(to)}`),
    ]);
    Object.assign(this.status.dataset, { fromNs: view.from, toNs: view.to });
  }

  section() {
    const { view } = this;
    const link = this.address.copyControls();
    const others = this.result.lengths.processes - this.detailed.length;
    return section(
      "timeline",
      "Timeline",
      "Drag to pan. Ctrl + wheel or a double click zooms. Click or tap an event for its details. Where events are too small to draw, height is the share of time that was busy.",
      element(
        "div",
        "card",
        element(
          "div",
          "tools",
          this.chooser,
          this.chip,
          element(
            "span",
            "zoom",
            button("−", () => view.zoom(0.5), "Zoom out"),
            button("+", () => view.zoom(2), "Zoom in"),
            button("GPU activity", () => this.address.visit(() => this.showActivity())),
            button("Whole run", () => this.address.visit(() => view.show(view.whole))),
            link.copy,
          ),
          link.text,
        ),
        this.missing,
        element("div", "panel", element("div", "titles whole", "Whole run"), this.map),
        this.events.node,
        keysHelp(),
        this.status,
        others > 0 &&
          element(
            "p",
            "status",
            `Detail is kept for the ${this.detailed.length} processes that spent longest on memory. `,
            "For another, report again with ",
            element("code", "", "--rank N"),
          ),
      ),
    );
  }

  hasMemory() {
    return this.detailed.some(({ lanes }) => ofKinds(lanes, MEMORY_LANES).length);
  }
}
