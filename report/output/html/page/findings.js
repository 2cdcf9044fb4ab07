// The ranked findings, each with its source lines and stack.
import { button, element, richText, section, sentence } from "./dom.js";
import { countText, timeText } from "./format.js";
import { stackOf } from "./stack.js";
/** @import { Timeline } from "./timeline.js" */
/** @import { Finding, Fix, Result } from "./types.js" */

/** With more than these in view, the timeline would be several screens down. */
const OPEN_FINDINGS = 3;

/** @param {Finding} finding */
function sourceOf({ source, source_first_line, site }) {
  if (!source) return element("p", "status", "The source is not at hand.");
  const lines = source.replace(/\n$/, "").replaceAll("\t", "    ").split("\n");
  const indent = Math.min(...lines.map((line) => line.search(/\S/)).filter((at) => at >= 0));
  const rows = lines.map((line, index) => {
    const number = (source_first_line ?? 1) + index;
    return element(
      "span",
      number === site.line ? "line own" : "line",
      element("span", "number", String(number)),
      element("span", "", line.slice(indent)),
    );
  });
  return element("pre", "source", ...rows);
}

/** @param {Finding} finding */
function libraryLine({ library }) {
  if (!library) return null;
  const place = `${library.file}:${library.line} ${library.function ?? ""}`;
  return element("p", "status", "The calls are made by ", element("code", "", place));
}

/** @param {Result["boost"]} boost */
function boostLine({ savings }) {
  const gains = savings.map(
    ({ remedy, saving_ns, bound }) => `${remedy} ${savesText(bound)} ${timeText(saving_ns)}`,
  );
  const text = `With no rebuild, over all lines: ${gains.join(", ")}. Measure it with \`memtrace try -- PROGRAM\`.`;
  return gains.length > 0 && sentence(text, "costs");
}

/** @param {boolean} isBound */
function savesText(isBound) {
  return isBound ? "saves up to" : "saves about";
}

/** The first fix's saving stands in the heading. @param {Fix} fix @param {number} position */
function fixOf({ text, caution, saving_ns, bound, needs_source }, position) {
  const means = needs_source ? "in the source" : "with no rebuild";
  const gain =
    position && saving_ns !== null ? ` (${savesText(bound)} ${timeText(saving_ns)})` : "";
  return element(
    "p",
    "fix",
    element("b", "", `${position ? "Or" : "Fix"}, ${means}${gain}: `),
    richText(text),
    caution && element("span", "caution", element("b", "", "Take care: "), richText(caution)),
  );
}

/** @param {Finding} finding @param {number} position @param {?string} where the process, of several
 * @param {() => void} show */
function findingCard(finding, position, where, show) {
  const { saving_ns, saving_per_step_ns, range, processes } = finding;
  const verb = saving_ns === null ? "costs" : savesText(finding.bound);
  const head = element(
    "header",
    "",
    element("span", "place", String(position + 1)),
    element("h3", "", finding.rule),
    (saving_ns !== null || finding.cost_ns > 0) &&
      element(
        "span",
        "saving",
        `${verb} `,
        element("b", "", timeText(saving_ns ?? finding.cost_ns)),
        !!saving_per_step_ns && `, ${timeText(saving_per_step_ns)} a step`,
      ),
    finding.one_time && element("span", "tag", "one-time"),
    element("code", "site", finding.label),
    button("Show on timeline", show),
  );
  const prose = element(
    "div",
    "",
    element(
      "p",
      "",
      range && `In the NVTX range “${range}”. `,
      processes > 1 && `In ${countText(processes)} processes. In the worst, ${where}: `,
      processes === 1 && where && `In ${where}: `,
      richText(finding.evidence),
    ),
    ...finding.fixes.map(fixOf),
  );
  const code = element("div", "", sourceOf(finding), libraryLine(finding), stackOf(finding));
  const card = element("article", "card finding", head, prose, code);
  card.id = `finding-${position + 1}`;
  card.addEventListener("click", ({ target }) => {
    const isReading = !getSelection()?.isCollapsed;
    if (!isReading && target instanceof Element && !target.closest("button, .stack")) show();
  });
  return card;
}

/** @param {Result} result @param {Timeline} timeline */
export function findingsSection({ findings, boost, lengths }, timeline) {
  if (!findings.length) return null;
  const cards = findings.map((finding, position) =>
    findingCard(
      finding,
      position,
      lengths.processes > 1 ? timeline.nameOf(finding.process) : null,
      () => timeline.show({ kind: "finding", position }),
    ),
  );
  timeline.onFocus = () => {
    const { focus } = timeline;
    const shown = focus?.kind === "finding" ? focus.position : -1;
    cards.forEach((card, position) => card.classList.toggle("shown", position === shown));
  };
  timeline.onFocus();
  const more = lengths.findings - OPEN_FINDINGS;
  const cut = lengths.findings - findings.length;
  const order =
    findings[0].saving_ns === null
      ? "Largest cost first."
      : "Largest saving first; each is what its fix gains alone.";
  return section(
    "findings",
    "Findings",
    `${order} Click one to see it on the timeline.`,
    ...cards.slice(0, OPEN_FINDINGS),
    more > 0 &&
      element(
        "details",
        "more",
        element("summary", "", `${countText(more)} smaller finding${more === 1 ? "" : "s"}`),
        ...cards.slice(OPEN_FINDINGS),
        cut > 0 && element("p", "status", `The JSON report has ${countText(cut)} more.`),
      ),
    boostLine(boost),
  );
}
