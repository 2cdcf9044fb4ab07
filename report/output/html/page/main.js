// Puts the page together. The build joins the modules into one, with this file last, so their
// top-level names must differ, and only this file may use another's while it loads.
import { bandwidthSection } from "./bandwidth.js";
import { byId, element, fill, sentence } from "./dom.js";
import { findingsSection } from "./findings.js";
import { gapsSection, memorySection, ranksSection, sitesSection } from "./tables.js";
import { Timeline } from "./timeline.js";
import { verdictSection } from "./verdict.js";
/** @import { Result } from "./types.js" */

/** @param {() => void} repaint */
function followTheme(repaint) {
  const { dataset } = document.documentElement;
  const preference = matchMedia("(prefers-color-scheme: dark)");
  const apply = (/** @type {boolean} */ isDark) => {
    dataset.theme = isDark ? "dark" : "light";
    repaint();
  };
  apply(preference.matches);
  preference.addEventListener("change", () => apply(preference.matches));
  byId("theme").addEventListener("click", () => apply(dataset.theme !== "dark"));
}

/** @param {Result} result */
function footerOf({ notes, reference, charts }) {
  return element(
    "footer",
    "",
    ...notes.map(sentence),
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
    ranksSection(result, timeline.ranks.node),
    bandwidthSection(result),
    gapsSection(result),
    memorySection(result, timeline.hasMemory() ? timeline.memory.node : null),
    sitesSection(result),
  ].filter((part) => part !== null);
  fill(byId("report"), [verdictSection(result), ...sections, footerOf(result)]);
  fill(
    byId("contents"),
    sections.map((part) =>
      Object.assign(element("a", "", part.querySelector("h2")?.textContent), {
        href: `#${part.id}`,
      }),
    ),
  );
  const gpu = result.processes[0]?.devices[0]?.gpu;
  byId("subject").textContent = gpu ? `${result.program} on ${gpu}` : result.program;
  document.title = `${result.program} · memtrace`;
}

showReport(JSON.parse(byId("result").textContent));
