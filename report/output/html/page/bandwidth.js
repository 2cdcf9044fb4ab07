// Bandwidth against size: the program's copies over the machine's reference, by direction.
import { addTooltip, button, element, section, shape } from "./dom.js";
import { bytesText, countText, directionText, rateText, roundStep, timeText } from "./format.js";
import { colourOf } from "./palette.js";
import { transfersTable } from "./tables.js";
/** @import { Result, TransferClass } from "./types.js" */

/** A linear axis shows best how far copies are from the reference, unless they lie on its floor. */
const LINEAR_SHARE = 0.03;
const PLOT = { height: 260, left: 62, right: 14, top: 10, bottom: 26 };

/** Direction, name in the reference, legend, kind and dashes of each curve. */
const CURVES = [
  ...["h2d", "d2h"].flatMap((way) => [
    [way, `${way}.pinned.async`, "pinned, async", "pinned", ""],
    [way, `${way}.pinned.blocking`, "pinned, blocking", "pinned", "2 3"],
    [way, `${way}.pageable.blocking`, "pageable", "pageable", "7 4"],
  ]),
  ["d2d", "d2d.async", "device", "device", ""],
  ["p2p", "peer.direct", "direct", "device", ""],
  ["p2p", "peer.staged", "through the host", "pageable", "7 4"],
];

/** Outlines of size 1 around the origin. @type {Record<string, string>} */
const OUTLINES = {
  pageable: "M0-1.2 1.15.9-1.15.9z",
  pinned: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  managed: "M0-1.2 1.2 0 0 1.2-1.2 0z",
  device: "M-.9-.9H.9V.9H-.9z",
};

/** The side that decides how fast a copy can be. @param {TransferClass} row */
function slowerKind(row) {
  return (
    Object.keys(OUTLINES).find((kind) => [row.src_kind, row.dst_kind].includes(kind)) ?? "device"
  );
}

/** @param {string} kind @param {number} x @param {number} y @param {number} size */
function pointShape(kind, x, y, size) {
  const transform = `translate(${x} ${y}) scale(${size})`;
  return shape("path", { class: "point", d: OUTLINES[kind], fill: colourOf(kind), transform });
}

/** @param {{kind: string, dashes: string}} curve @param {string} d */
function curveShape({ kind, dashes }, d) {
  return shape("path", { class: "curve", d, stroke: colourOf(kind), "stroke-dasharray": dashes });
}

/** A logarithmic axis between whole powers of `base`.
 * @param {number[]} values @param {number} base @param {number} fromPx @param {number} toPx */
function logAxis(values, base, fromPx, toPx) {
  const powerOf = (/** @type {number} */ value) => Math.log2(value) / Math.log2(base);
  const low = Math.ceil(powerOf(Math.min(...values))) - 1;
  const high = Math.floor(powerOf(Math.max(...values))) + 1;
  const at = (/** @type {number} */ value) =>
    fromPx + ((toPx - fromPx) * (powerOf(value) - low)) / (high - low);
  const ticks = Array.from({ length: high - low + 1 }, (_, index) => base ** (low + index));
  return { at, ticks };
}

/** @param {number[]} values @param {number} fromPx @param {number} toPx */
function linearAxis(values, fromPx, toPx) {
  const step = roundStep(Math.max(...values) / 6);
  const count = Math.ceil((1.05 * Math.max(...values)) / step);
  const at = (/** @type {number} */ value) => fromPx + ((toPx - fromPx) * value) / (count * step);
  return { at, ticks: Array.from({ length: count + 1 }, (_, index) => index * step) };
}

/** @param {Result} result @param {string} direction */
function plotData({ charts, transfers }, direction) {
  const curves = CURVES.filter(([way, key]) => way === direction && charts.curves[key]?.length).map(
    ([, key, name, kind, dashes]) => {
      const measured = charts.curves[key].filter(([bytes, ns]) => bytes > 0 && ns > 0);
      const points = measured.map(([size, ns]) => ({ size, rate: (size / ns) * 1e9 }));
      return { name, kind, dashes, points };
    },
  );
  const copies = transfers
    .filter((row) => row.direction === direction)
    .flatMap((row) =>
      row.by_size.map((bucket) => ({
        ...bucket,
        kind: slowerKind(row),
        size: bucket.bytes / bucket.count,
        rate: bucket.achieved_bytes_per_s ?? 0,
      })),
    )
    .filter(({ size, rate }) => size > 0 && rate > 0);
  return { direction, curves, copies: copies.sort((a, b) => (b.time_ns ?? 0) - (a.time_ns ?? 0)) };
}

/** @param {ReturnType<typeof plotData>} data @param {number} width @param {number} longestNs
 * @param {boolean} isLog */
function plotShapes({ curves, copies }, width, longestNs, isLog) {
  const all = [...copies, ...curves.flatMap((curve) => curve.points)];
  const floor = PLOT.height - PLOT.bottom;
  const x = logAxis(
    all.map((point) => point.size),
    4,
    PLOT.left,
    width - PLOT.right,
  );
  const rates = all.map((point) => point.rate);
  const y = isLog ? logAxis(rates, 10, floor, PLOT.top) : linearAxis(rates, floor, PLOT.top);
  const stride = Math.ceil((x.ticks.length * 64) / (width - PLOT.left));
  const grid = [
    ...y.ticks.flatMap((rate) => [
      shape("path", { class: "grid", d: `M${PLOT.left} ${y.at(rate)}H${width - PLOT.right}` }),
      shape("text", { x: PLOT.left - 6, y: y.at(rate) + 4, "text-anchor": "end" }, rateText(rate)),
    ]),
    ...x.ticks
      .filter((size, index) => index % stride === 0 && x.at(size) < width - 24)
      .flatMap((size) => [
        shape("path", { class: "grid", d: `M${x.at(size)} ${PLOT.top}V${floor + 4}` }),
        shape("text", { x: x.at(size), y: floor + 18, "text-anchor": "middle" }, bytesText(size)),
      ]),
  ];
  const lines = curves.map((curve) =>
    curveShape(
      curve,
      `M${curve.points.map(({ size, rate }) => [x.at(size), y.at(rate)]).join(" ")}`,
    ),
  );
  const points = copies.map((copy) => {
    const size = 4 + 6 * Math.sqrt((copy.time_ns ?? 0) / longestNs);
    const point = pointShape(copy.kind, x.at(copy.size), y.at(copy.rate), size);
    const details = [
      `${countText(copy.count)} × ${bytesText(copy.size)}, ${copy.kind}`,
      `${rateText(copy.rate)}, for ${timeText(copy.time_ns)}`,
      copy.percent !== null &&
        `${copy.percent}% of the attainable ${rateText(copy.attainable_bytes_per_s)}`,
    ];
    addTooltip(point, details);
    return point;
  });
  return [...grid, ...lines, ...points];
}

/** @param {ReturnType<typeof plotData>} data @param {number} longestNs */
function plotFigure(data, longestNs) {
  const title = directionText(data.direction);
  const plot = shape("svg", {
    height: PLOT.height,
    width: "100%",
    role: "group",
    "aria-label": `${title}: bandwidth against size`,
  });
  const key = (/** @type {SVGElement} */ sample, /** @type {string} */ name) =>
    element("span", "key", shape("svg", { width: 20, height: 14 }, sample), name);
  const bestRate = Math.max(...data.curves.flatMap(({ points }) => points.map(({ rate }) => rate)));
  let isLog = data.copies[0].rate < LINEAR_SHARE * bestRate;
  const draw = () => {
    plot.replaceChildren(...plotShapes(data, plot.getBoundingClientRect().width, longestNs, isLog));
    scale.ariaPressed = String(isLog);
  };
  const scale = button("Log scale", () => {
    isLog = !isLog;
    draw();
  });
  const kinds = [...new Set(data.copies.map((copy) => copy.kind))];
  const figure = element(
    "figure",
    "card",
    element("figcaption", "", title, scale),
    plot,
    element(
      "div",
      "legend",
      element(
        "div",
        "",
        element("b", "", "Program"),
        ...kinds.map((kind) => key(pointShape(kind, 10, 7, 5), kind)),
      ),
      data.curves.length > 0 &&
        element(
          "div",
          "",
          element("b", "", "Reference"),
          ...data.curves.map((curve) => key(curveShape(curve, "M0 7H20"), curve.name)),
        ),
    ),
  );
  new ResizeObserver(draw).observe(figure);
  return figure;
}

/** @param {Result} result */
export function bandwidthSection(result) {
  if (!result.transfers.length) return null;
  const plots = [...new Set(result.transfers.map((row) => row.direction))]
    .map((direction) => plotData(result, direction))
    .filter((data) => data.copies.length);
  const longestNs = Math.max(1, ...plots.map((data) => data.copies[0].time_ns ?? 0));
  return section(
    "bandwidth",
    "Bandwidth",
    result.reference
      ? "The program's copies by size, over what the machine can do. A larger point took longer."
      : "The program's copies by size. `memtrace calibrate` adds what the machine can do.",
    element("div", "plots", ...plots.map((data) => plotFigure(data, longestNs))),
    transfersTable(result),
  );
}
