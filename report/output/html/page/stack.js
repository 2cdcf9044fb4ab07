// A finding's call stack, with the frames of libraries folded away.
import { element } from "./dom.js";
/** @import { Finding, Frame } from "./types.js" */

const MIN_FOLDED_FRAMES = 3;
const MAX_LIBRARIES_NAMED = 3;

/** @param {Frame} frame @param {?Frame} other */
function isSameLine(frame, other) {
  if (!other) return false;
  return frame.line
    ? frame.file === other.file && frame.line === other.line
    : frame.module === other.module &&
        frame.offset === other.offset &&
        (frame.offset !== null || frame.function === other.function);
}

/** @param {Frame} frame @param {number} position @param {boolean} isOwn */
function frameItem({ function: name, file, line, module, offset }, position, isOwn) {
  const within = offset === null ? "" : `+0x${offset.toString(16)}`;
  const place = line ? `${file}:${line}` : `${module ?? "?"}${within}`;
  const item = element("li", isOwn ? "own" : "", name, " ", element("span", "", place));
  item.value = position + 1;
  return item;
}

/** @param {{frame: Frame, item: HTMLElement}[]} run */
function folded(run) {
  const files = run.map(({ frame }) => (frame.module ?? frame.file ?? "?").replace(/.*\//s, ""));
  const libraries = [...new Set(files)];
  const named = libraries.slice(0, MAX_LIBRARIES_NAMED).join(", ");
  const others = libraries.length > MAX_LIBRARIES_NAMED ? " and others" : "";
  return element(
    "li",
    "fold",
    element(
      "details",
      "",
      element("summary", "", `${run.length} frames in ${named}${others}`),
      element("ol", "", ...run.map(({ item }) => item)),
    ),
  );
}

/** @param {Finding} finding */
export function stackOf({ stack, site, library }) {
  if (!stack.length) return null;
  // The site is the innermost frame of the user's, so all before it are a library's.
  const sitePosition = stack.findIndex((frame) => isSameLine(frame, site));
  /** @type {HTMLElement[]} */
  const items = [];
  /** @type {Parameters<typeof folded>[0]} */
  const run = [];
  const endRun = () => {
    const ended = run.splice(0);
    items.push(
      ...(ended.length < MIN_FOLDED_FRAMES ? ended.map(({ item }) => item) : [folded(ended)]),
    );
  };
  stack.forEach((frame, position) => {
    const isOwn = isSameLine(frame, site) || isSameLine(frame, library);
    const item = frameItem(frame, position, isOwn);
    if (!isOwn && (position < sitePosition || (!frame.line && frame.module !== site.module))) {
      run.push({ frame, item });
    } else {
      endRun();
      items.push(item);
    }
  });
  endRun();
  return element(
    "details",
    "stack",
    element("summary", "", `Call stack, ${stack.length} frame${stack.length === 1 ? "" : "s"}`),
    element("ol", "", ...items),
  );
}
