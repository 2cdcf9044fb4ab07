// The lines that waited for the GPU, and those that held others up.
import { section } from "./dom.js";
import { countText, timeText } from "./format.js";
import { figures, names, places, tableCard, words } from "./table.js";
/** @import { Timeline } from "./timeline.js" */
/** @import { Result } from "./types.js" */

/** @param {Result["waits"]} waits */
function waitsLead({ count, timed_count, wait_ns, hidden_ns, idle_ns }) {
  if (!count) return "No call was seen to wait for earlier GPU work.";
  const which = timed_count === count ? "them" : `the ${countText(timed_count)} with GPU times`;
  return (
    `${countText(count)} wait${count === 1 ? "" : "s"} for the GPU, ${timeText(wait_ns)} in all, ` +
    `${hidden_ns ? timeText(hidden_ns) : "none"} of it hidden in memory calls.` +
    (timed_count ? ` After ${which}, the GPU went without a kernel for ${timeText(idle_ns)}.` : "")
  );
}

/** @param {Result} result @param {Timeline} timeline */
export function waitsSection({ waits }, timeline) {
  const { lines } = waits;
  const holdUps = lines
    .flatMap((line) => [
      ...(line.blocked ? [{ ...line, ...line.blocked, where: "inside the driver" }] : []),
      ...(line.queued ? [{ ...line, ...line.queued, where: "at a copy engine" }] : []),
    ])
    .sort((a, b) => b.total_ns - a.total_ns);
  if (!waits.count && !holdUps.length) return null;
  return section(
    "waits",
    "Waits",
    waitsLead(waits),
    tableCard(
      lines.filter((line) => line.count),
      [
        places("Line"),
        figures("Waits", (line) => line.count, countText),
        figures("Waited", (line) => line.wait_ns, timeText),
        figures("GPU idle after", (line) => line.idle_ns, timeText),
        words("Kind", (line) => (line.hidden ? "hidden" : "explicit")),
        names("Longest in", (line) => line.api),
      ],
      { show: (line) => timeline.show({ kind: "wait", position: lines.indexOf(line) }) },
    ),
    tableCard(holdUps, [
      places("Holding others up"),
      words("Where", (row) => row.where),
      figures("Calls", (row) => row.count, countText),
      figures("For", (row) => row.total_ns, timeText),
      names("Longest at", (row) => row.victim?.label),
    ]),
  );
}
