// The timeline and the memory chart, which share one view of one process.
import { button, element, fill, section } from "./dom.js";
import { momentText, timeText } from "./format.js";
import { extentOf, isWithin, marksOf, unpackLane } from "./marks.js";
import { freshPen, paintLane } from "./paint.js";
import { themeColour } from "./palette.js";
import { Panel } from "./panel.js";
import { View, onDrag } from "./view.js";
/** @import { Lane, Mark, Result, Span } from "./types.js" */

const MAP_PX = 36;
/** Enough of a finding's calls to show their rhythm, and few enough to read each. */
const CALLS_SHOWN = 5;
/** Merged calls have nothing to read, and would only look coarse from close by. */
const MERGED_MARKS_SHOWN = 400;
/** Merged events that cover more than this hide detail that a reader would miss. */
const BLUR_PX = 4;
const GPU_LANES = ["stream", "host-timed", "faults", "migrations"];
const MEMORY_LANES = ["memory", "migrations"];

export class Timeline {
  /** @param {Result} result */
  constructor(result) {
    const { charts } = result;
    this.result = result;
    this.view = new View({ from: charts.from_ns, to: charts.to_ns });
    this.processes = charts.processes.map((one) => ({ ...one, lanes: one.lanes.map(unpackLane) }));
    this.detailed = this.processes.filter((process) => process.detailed);
    this.detailed.sort((a, b) => (b.cost_ns ?? 0) - (a.cost_ns ?? 0));
    /** The position of the finding that is shown; -1 for none. */
    this.finding = -1;
    this.onFinding = () => {};

    this.chooser = element(
      "select",
      "",
      ...this.detailed.map(({ title, cost_ns }) =>
        element("option", "", `${title} · held up ${timeText(cost_ns)}`),
      ),
    );
    this.chooser.ariaLabel = "Process";
    this.chooser.hidden = this.detailed.length < 2;
    this.chooser.addEventListener("change", () => {
      this.arrange();
      if (!marksOf(this.lanesOf(GPU_LANES)).some((mark) => isWithin(mark, this.view)))
        this.showActivity();
    });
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
      this.processes.flatMap(({ title, lanes }) =>
        this.lanesOf(["overview"], lanes).map((lane) => ({
          ...lane,
          title: title.slice(title.lastIndexOf(", ") + 2),
        })),
      ),
    );

    this.view.painters.push(() => this.paint());
    new ResizeObserver(() => this.view.repaint()).observe(this.status);
    this.arrange();
    this.showActivity();
  }

  get lanes() {
    return this.detailed[this.chooser.selectedIndex]?.lanes ?? [];
  }

  /** @param {string[]} kinds */
  lanesOf(kinds, lanes = this.lanes) {
    return lanes.filter((lane) => kinds.includes(lane.kind));
  }

  /** @param {Lane[]} lanes */
  findingLanes(lanes = this.lanes) {
    return lanes.filter((lane) => lane.findings?.includes(this.finding));
  }

  arrange() {
    const finding = this.result.findings[this.finding];
    const marked = this.findingLanes();
    this.view.site = marked[0]?.site ?? 0;
    this.events.setLanes([
      ...marked.map((lane) => ({ ...lane, title: `${this.finding + 1}. ${finding.rule}` })),
      ...this.lanesOf(["thread", "stream", "host-timed", "gaps", "faults", "unseen"]),
    ]);
    this.memory.setLanes(this.lanesOf(MEMORY_LANES));
    this.chip.hidden = !finding;
    if (!finding) return;
    fill(this.chip, [
      element("b", "", `${this.finding + 1}. ${finding.rule}`),
      element("code", "", finding.label),
      !marked.length && "has no calls in this view",
      button("×", () => this.showFinding(-1), "Stop showing this finding"),
    ]);
  }

  /** Start-up often takes most of a short run, and has nothing to show. */
  showActivity() {
    this.view.show(extentOf(marksOf(this.lanesOf(GPU_LANES))) ?? this.view.whole, 0.02);
  }

  /** @param {number} first @param {number} second shares of the whole run */
  showShares(first, second) {
    const { from, to } = this.view.whole;
    const [low, high] = [first, second].map((at) => from + at * (to - from)).sort((a, b) => a - b);
    if (high > low) this.view.show({ from: low, to: high });
  }

  /** @param {number} position in the result's findings; -1 for none */
  showFinding(position) {
    this.finding = position;
    const holder = this.detailed.findIndex(({ lanes }) => this.findingLanes(lanes).length);
    if (holder >= 0 && !this.findingLanes().length) this.chooser.selectedIndex = holder;
    this.arrange();
    this.onFinding();
    const marks = marksOf(this.findingLanes());
    if (!marks.length) return;
    // Paging comes in bursts of many events, so a few of them would show no rhythm.
    const isPaging = this.result.findings[position].rule.startsWith("managed-");
    const paging = marksOf(this.lanesOf(["faults", "migrations"])).filter(
      ({ site }) => site === this.view.site,
    );
    const count = marks[marks.length >> 1].count > 1 ? MERGED_MARKS_SHOWN : CALLS_SHOWN;
    const first = Math.max((marks.length - count) >> 1, 0);
    const shown = isPaging && paging.length ? paging : marks.slice(first, first + count);
    this.view.show(/** @type {Span} */ (extentOf(shown)), shown.length > 2 ? 0.04 : 0.25);
  }

  paintMap() {
    const { view } = this;
    const width = this.map.clientWidth;
    const pen = freshPen(this.map, MAP_PX);
    const strip = { pen, span: view.whole, width, site: 0, texts: [] };
    const series = this.lanesOf(GPU_LANES).flatMap((lane) => lane.series);
    paintLane({ ...strip, top: 10, height: MAP_PX - 13 }, { kind: "overview", title: "", series });
    for (const lane of this.findingLanes()) paintLane({ ...strip, top: 3, height: 4 }, lane);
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
      mark.count > 1 &&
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
    const others = this.result.lengths.processes - this.detailed.length;
    return section(
      "timeline",
      "Timeline",
      "Drag to pan. Ctrl + wheel or a double click zooms. Where events are too small to draw, height is the share of time that was busy.",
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
            button("GPU activity", () => this.showActivity()),
            button("Whole run", () => view.show(view.whole)),
          ),
        ),
        element("div", "panel", element("div", "titles whole", "Whole run"), this.map),
        this.events.node,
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
    return this.detailed.some(({ lanes }) => this.lanesOf(MEMORY_LANES, lanes).length);
  }
}
