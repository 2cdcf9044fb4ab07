// Puts the page together. The build joins the modules into one, with this file last, so their
// top-level names must differ, and only this file may use another's while it loads.
import { bandwidthSection } from "./bandwidth.js";
import { byId, element, fill, hideTooltip, sentence } from "./dom.js";
import { findingsSection } from "./findings.js";
import { gapsSection } from "./gaps.js";
import { memorySection, ranksSection, sitesSection } from "./tables.js";
import { followTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { verdictSection } from "./verdict.js";
import { waitsSection } from "./waits.js";
/** @import { Result } from "./types.js" */

/** It scrolls by itself, because the address holds the timeline's view. @param {HTMLElement} part */
function linkTo(part) {
  const link = element("a", "", part.querySelector("h2")?.textContent);
  link.href = `#${part.id}`;
  link.addEventListener("click", (event) => {
    event.preventDefault();
    part.scrollIntoView();
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
  });
  return link;
}

/** @param {Result} result */
function footerOf({ notes, reference, charts }) {
  return element(
    "footer",
    "",
    ...notes.map((note) => sentence(note)),
    reference && element("p", "", `Reference: ${reference.origin} (${reference.gpu}).`),
    element("p", "", `Made by memtrace ${charts.version}.`),
  );
}

/** @param {Result} result */
function showReport(result) {
  const timeline = new Timeline(result);
  followTheme(() => timeline.view.repaint());
  const sections = [
    findingsSection(result, timeline),
    timeline.section(),
    ranksSection(result, timeline),
    bandwidthSection(result),
    gapsSection(result, timeline),
    waitsSection(result, timeline),
    memorySection(result, timeline.hasMemory() ? timeline.memory.node : null),
    sitesSection(result),
  ].filter((part) => part !== null);
  fill(byId("report"), [verdictSection(result, timeline), ...sections, footerOf(result)]);
  fill(byId("contents"), sections.map(linkTo));
  addEventListener("scroll", hideTooltip);
  // After a reload, the browser returns to where the reader was.
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  if (timeline.isLinked && arrival?.type === "navigate")
    requestAnimationFrame(() => timeline.reveal());
  const gpu = result.processes[0]?.devices[0]?.gpu;
  byId("subject").textContent = gpu ? `${result.program} on ${gpu}` : result.program;
  document.title = `${result.program} · memtrace`;
}

showReport(JSON.parse(byId("result").textContent));
