// Figures with their units, worded as report/text.c words them.

/** @param {number} value @param {string} unit */
function withUnit(value, unit) {
  return `${Math.abs(value) >= 999.5 ? Math.round(value) : Number(value.toPrecision(3))} ${unit}`;
}

/** @param {?number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  if (value === null || !Number.isFinite(value)) return "–";
  let unit = 0;
  for (; value >= step - 0.5 && unit + 1 < units.length; unit++) value /= step;
  return withUnit(value, units[unit]);
}

/** @param {?number} bytes */
export function bytesText(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]);
}

/** @param {?number} bytesPerSecond */
export function rateText(bytesPerSecond) {
  return scaled(bytesPerSecond, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
}

/** @param {?number} ns */
export function timeText(ns) {
  if (ns === null) return "–";
  if (ns < 99.95e6) return scaled(Math.round(ns), 1000, ["ns", "us", "ms"]);
  return ns < 1e13 ? withUnit(ns / 1e9, "s") : withUnit(ns / 3600e9, "h");
}

/** @param {?number} count */
export function countText(count) {
  return count === null ? "–" : count.toLocaleString("en-US");
}

/** @param {number} share */
export function percentText(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/** A moment, with enough digits to tell it from one `step` later.
 * @param {number} ns @param {number} step @param {number} latest decides the unit */
export function momentText(ns, step, latest) {
  const [size, unit] = latest >= 1e9 ? [1e9, "s"] : latest >= 1e6 ? [1e6, "ms"] : [1e3, "us"];
  const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

/** The least of 1, 2, 5, 10, 20, ... that is no less. @param {number} value */
export function roundStep(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** @param {string} part of the memory cost, as in `PART_cost_ns` */
export function costPartText(part) {
  /** @type {Record<string, string>} */
  const names = {
    copy: "copies",
    allocation: "allocations",
    paging: "page faults",
    graph: "staging in graphs",
    mapped: "kernels' use of host memory",
    host: "the CPU's work for copies",
    wait: "GPU idle after waits",
  };
  return Object.hasOwn(names, part) ? names[part] : part;
}

/** @param {string} direction */
export function directionText(direction) {
  /** @type {Record<string, string>} */
  const names = {
    h2d: "Host to device",
    d2h: "Device to host",
    d2d: "Within a device",
    h2h: "Host to host",
    p2p: "Peer to peer",
  };
  return Object.hasOwn(names, direction) ? names[direction] : direction;
}
