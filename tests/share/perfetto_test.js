// memtrace export --format perfetto, as read by the trace engine of Chrome's DevTools.
import assert from "node:assert/strict";
import { test } from "node:test";
import { TraceModel } from "@paulirish/trace_engine";
import { polyfillDOMRect } from "@paulirish/trace_engine/analyze-trace.mjs";
import { HOSTILE, make, memtrace, recorded, report, sum } from "./traced.js";

function exported(...words) {
  return JSON.parse(memtrace("export", "--format", "perfetto", ...words)).traceEvents;
}

async function read(events) {
  polyfillDOMRect();
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(events);
  return model.parsedTrace().data;
}

async function tracksOf(...words) {
  const { Renderer, Meta } = await read(exported(...words));
  return [...Renderer.processes].flatMap(([pid, { threads }]) =>
    [...threads.values()].map((thread) => ({
      ...thread,
      process: Meta.processNames.get(pid).args.name,
    })),
  );
}

async function checkTotals(...words) {
  const tracks = await tracksOf(...words);
  const events = tracks.flatMap((track) => track.entries);
  const copies = events.filter(({ cat }) => cat === "copy" || cat === "removed");
  const gaps = events.filter(({ cat }) => cat === "gap");
  const expected = report(...words);
  assert.equal(
    sum(copies, ({ args }) => args.copies ?? 1),
    expected.totals.copies,
  );
  assert.equal(
    sum(copies, ({ args }) => args.bytes),
    expected.totals.bytes,
  );
  assert.equal(
    sum(gaps, ({ dur }) => Math.round(dur * 1000)),
    expected.gaps.total_ns,
  );
  return tracks;
}

test("threads, streams and gaps have tracks, and a slice that overlaps gets another", async () => {
  const tracks = await checkTotals(make({ managed: 1 }));
  assert.deepEqual(Object.fromEntries(tracks.map(({ name, entries }) => [name, entries.length])), {
    "thread 7": 65,
    "GPU 0 stream 1": 61,
    "GPU 0 stream 1 (2)": 1,
    "GPU 0 gaps": 39,
    "GPU 0 managed gpu-fault": 1,
    "GPU 0 managed h2d": 1,
  });
  for (const { entries } of tracks) {
    for (const [at, { ts, dur }] of entries.slice(0, -1).entries())
      assert.ok(Math.round((ts + dur - entries[at + 1].ts) * 1000) <= 0);
  }
});

test("a flow leads from each call to its copy or kernel", async () => {
  // Unlike Perfetto, DevTools follows a flow only between events of the flow's own category.
  const events = exported(make()).map((event) => ({ ...event, cat: "all", was: event.cat }));
  const { flows } = (await read(events)).Flows;
  assert.equal(flows.length, 60);
  for (const [call, work] of flows) {
    assert.equal(call.was, "call");
    assert.match(work.was, /^(copy|kernel)$/);
    assert.deepEqual([work.args.site, work.args.bytes], [call.args.site, call.args.bytes]);
  }
});

test("totals equal the report's", async () => {
  await checkTotals(make({ untimed: 1 }));
  await checkTotals("--from", "2ms", "--to", "9ms", make());
  for (const trace of recorded) await checkTotals(trace);
});

test("what the size limit removed is counted, and its place marked", () => {
  const events = exported(make({ steps: 40000, limit: 2 << 20 }));
  const removed = events.filter(({ cat }) => cat === "removed");
  const kept = events.filter(({ cat }) => cat === "copy");
  assert.equal(sum(removed, ({ args }) => args.copies) + kept.length, 80000);
  assert.ok(events.some(({ name }) => name === "removed by the size limit"));
});

test("ranks that share a pid stay apart", async () => {
  const tracks = await checkTotals(make({ ranks: 2 }));
  assert.deepEqual([...new Set(tracks.map((one) => one.process))], ["app, rank 0", "app, rank 1"]);
});

test("memory in use is a counter, which includes what came before the window", () => {
  const counters = exported("--from", "5ms", make()).filter(({ ph }) => ph === "C");
  assert.deepEqual(
    counters.map(({ name, args }) => [name, args.bytes]),
    [["device memory", 8 << 20]],
  );
});

test("names stay text", async () => {
  const [thread] = await tracksOf(make({ name: HOSTILE }));
  assert.equal(thread.process, `${HOSTILE}, pid 4000000`);
  assert.equal(thread.entries[0].name, HOSTILE);
});
