// Picks one event of a chart by click, touch or key, and gives its details below the chart.
import { describeMark } from "./details.js";
import { element, fill } from "./dom.js";
import { isWithin, markAt } from "./marks.js";
import { onKeys } from "./view.js";
/** @import { Panel } from "./panel.js" */
/** @import { Lane, Mark } from "./types.js" */

/** @typedef {{lane: Lane, category: string, mark: Mark}} Picked */

/** A press that moves further is a drag. */
const CLICK_SLACK_PX = 6;
const FINGER_REACH_PX = 16;

export function keysHelp() {
  const keys = [
    [["←", "→"], "pan"],
    [["+", "−"], "zoom"],
    [["0"], "whole run"],
    [["N", "P"], "next, previous event"],
    [["↑", "↓"], "lane"],
    [["Esc"], "close"],
  ];
  const items = keys.map(([signs, meaning]) =>
    element("span", "key", ...[...signs].map((sign) => element("kbd", "", sign)), String(meaning)),
  );
  return element("div", "keys help", element("b", "", "Keys, on a chart"), ...items);
}

export class Picker {
  /** @param {Panel} panel */
  constructor(panel) {
    this.panel = panel;
    /** @type {?Picked} */
    this.picked = null;
    this.node = Object.assign(element("div", "details"), { role: "status" });
    const { canvas } = panel;
    let pressedX = 0;
    canvas.addEventListener("pointerdown", (event) => (pressedX = event.clientX));
    canvas.addEventListener("pointerup", (event) => {
      if (Math.abs(event.clientX - pressedX) > CLICK_SLACK_PX) return;
      this.pick(panel.eventAt(event, event.pointerType === "touch" ? FINGER_REACH_PX : undefined));
      if (event.pointerType === "touch") this.bringIntoSight();
    });
    onKeys(canvas, {
      n: () => this.step(1),
      p: () => this.step(-1),
      arrowdown: () => this.changeLane(1),
      arrowup: () => this.changeLane(-1),
      escape: () => this.pick(null),
    });
    canvas.addEventListener("keydown", (event) => event.defaultPrevented && this.bringIntoSight());
  }

  /** Not for a mouse, which has the tooltip, and whose double click needs the chart to stay put. */
  bringIntoSight() {
    if (this.picked) this.node.scrollIntoView({ block: "nearest" });
  }

  /** @param {?Picked} picked */
  pick(picked) {
    if (picked === this.picked) return;
    this.picked = picked;
    const lines = picked
      ? describeMark(this.panel.charts, picked.lane, picked.category, picked.mark)
      : [];
    fill(
      this.node,
      lines.map((line) => line && element("span", "", line)),
    );
    this.panel.view.repaint();
  }

  /** Details of an event that has left the view would pass for those of another. */
  dropIfGone() {
    if (this.picked && !isWithin(this.picked.mark, this.panel.view)) this.pick(null);
  }

  /** To the nearest event in view, in the next lane that has one. @param {number} direction */
  changeLane(direction) {
    const { view, rows } = this.panel;
    const { picked } = this;
    const lanes = rows.map(({ lane }) => lane);
    if (direction < 0) lanes.reverse();
    const { from, to } = picked ? { from: picked.mark.start, to: picked.mark.end } : view;
    const ns = (Math.max(from, view.from) + Math.min(to, view.to)) / 2;
    for (const lane of lanes.slice(picked ? lanes.indexOf(picked.lane) + 1 : 0)) {
      const found = markAt(lane, ns, Infinity, view);
      if (found) return this.pick({ lane, ...found });
    }
  }

  /** Along the lane, with the view following. @param {number} direction */
  step(direction) {
    if (!this.picked) return this.changeLane(1);
    const { view } = this.panel;
    const { lane, mark: present } = this.picked;
    const all = lane.series
      .flatMap(({ category, marks }) => marks.map((mark) => ({ lane, category, mark })))
      .sort((a, b) => a.mark.start - b.mark.start);
    const next = all[all.findIndex(({ mark }) => mark === present) + direction];
    if (!next) return;
    if (!isWithin(next.mark, view)) view.pan((next.mark.start - view.from) / view.length - 0.5);
    this.pick(next);
  }
}
