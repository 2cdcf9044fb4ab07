// The stretch of time that all charts show, and the gestures that move it.
/** @import { Span } from "./types.js" */

const MIN_SPAN_NS = 1000;
const KEY_PAN_SHARE = 0.15;
const WHEEL_PX_PER_DOUBLING = 150;

export class View {
  /** @param {Span} whole */
  constructor(whole) {
    this.whole = { from: whole.from, to: Math.max(whole.to, whole.from + MIN_SPAN_NS) };
    this.from = this.whole.from;
    this.to = this.whole.to;
    /** The numbers of the labels whose marks stand out. @type {Set<number>} */
    this.sites = new Set();
    /** A stretch that stands out. @type {Span | undefined} */
    this.band = undefined;
    this.onMove = () => {};
    /** @type {(() => void)[]} */
    this.painters = [];
    this.isDue = false;
  }

  get length() {
    return this.to - this.from;
  }

  repaint() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      for (const paint of this.painters) paint();
    });
  }

  /** @param {Span} span @param {number} margin a share of the span, added on each side */
  show(span, margin = 0) {
    const { from, to } = this.whole;
    const wanted = (span.to - span.from) * (1 + 2 * margin);
    const length = Math.min(Math.max(wanted, MIN_SPAN_NS), to - from);
    this.from = Math.min(Math.max((span.from + span.to - length) / 2, from), to - length);
    this.to = this.from + length;
    this.onMove();
    this.repaint();
  }

  /** @param {number} factor above 1 zooms in @param {number} pivot the share that stays in place */
  zoom(factor, pivot = 0.5) {
    const length = Math.max(this.length / factor, MIN_SPAN_NS);
    const from = this.from + (this.length - length) * pivot;
    this.show({ from, to: from + length });
  }

  /** @param {number} share of the view's length */
  pan(share) {
    this.show({ from: this.from + share * this.length, to: this.to + share * this.length });
  }
}

/** @param {MouseEvent} event @param {HTMLElement} node */
export function shareAt(event, node) {
  const box = node.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

/** Calls `move` with shares of the node's width: where the drag began, was last, and is now.
 * @param {HTMLElement} node @param {(first: number, last: number, now: number) => void} move */
export function onDrag(node, move) {
  let first = 0;
  let last = 0;
  node.addEventListener("pointerdown", (event) => {
    node.setPointerCapture(event.pointerId);
    first = last = shareAt(event, node);
  });
  node.addEventListener("pointermove", (event) => {
    if (!node.hasPointerCapture(event.pointerId)) return;
    const now = shareAt(event, node);
    move(first, last, now);
    last = now;
  });
}

/** @param {HTMLElement} node @param {Record<string, () => void>} actions by key, in lower case */
export function onKeys(node, actions) {
  node.tabIndex = 0;
  node.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!Object.hasOwn(actions, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    actions[key]();
  });
}

/** @param {HTMLElement} node @param {View} view */
export function addGestures(node, view) {
  onKeys(node, {
    "+": () => view.zoom(2),
    "=": () => view.zoom(2),
    "-": () => view.zoom(0.5),
    0: () => view.show(view.whole),
    arrowleft: () => view.pan(-KEY_PAN_SHARE),
    arrowright: () => view.pan(KEY_PAN_SHARE),
  });
  onDrag(node, (_, last, now) => view.pan(last - now));
  node.addEventListener("dblclick", (event) =>
    view.zoom(event.shiftKey ? 0.25 : 4, shareAt(event, node)),
  );
  node.addEventListener("wheel", (event) => {
    // Until the chart is clicked, a plain wheel scrolls the page past it.
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX / node.clientWidth);
    else if (event.ctrlKey || event.metaKey || document.activeElement === node)
      view.zoom(2 ** (-event.deltaY / WHEEL_PX_PER_DOUBLING), shareAt(event, node));
    else return;
    event.preventDefault();
  });
}
