// The timeline, and the ways to it.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { timeText } from "../../../report/output/html/page/format.js";
import { painted } from "../browser.js";
import { data, make, memtrace, report, sum } from "../traced.js";
import {
  CHART,
  PHONE,
  REFERENCE,
  chromiumOnly,
  inspect,
  pointAt,
  shownProcess,
  tooltipAt,
  viewOf,
} from "./inspect.js";

const DETAILS = "#timeline .details";

function transfersOf(trace) {
  return JSON.parse(memtrace("transfers", "--format", "json", trace));
}

function linkTo(page, from, to) {
  return page.evaluate(
    (hash) =>
      new Promise((done) => {
        addEventListener("hashchange", () => done());
        location.hash = hash;
      }),
    `from=${from}&to=${to}`,
  );
}

/** The count and the bytes of the copies in the page's lanes of one kind. */
async function drawn(page, kind) {
  const { charts } = JSON.parse(await page.textContent("#result"));
  const numbers = charts.processes
    .flatMap(({ lanes }) => lanes.filter((lane) => lane.kind === kind))
    .flatMap(({ series }) => series.filter(({ category }) => category !== "kernel"))
    .flatMap(({ marks }) => marks);
  return [3, 4].map((field) =>
    sum(
      numbers.filter((_, at) => at % 7 === field),
      Number,
    ),
  );
}

await test("a click on a finding shows it, and a small trace keeps every event", async () => {
  const trace = make({ steps: 300 });
  const copies = transfersOf(trace);
  await inspect([...REFERENCE, trace], async (page) => {
    const before = await viewOf(page);
    await page.click("#finding-1 h3");
    const view = await viewOf(page);
    assert.ok(view.length < before.length / 20);
    const box = await page.locator(CHART).boundingBox();
    assert.ok(box.y >= 0 && box.y + box.height <= 800);

    const copy = copies.find((row) => row.line === 4 && row.start_ns > view.from + view.length / 4);
    const middle = copy.start_ns + copy.duration_ns / 2;
    assert.match(await tooltipAt(page, "1. pageable", middle), /app\.py:4 main/);
    assert.match(
      await tooltipAt(page, "GPU 0 stream 1", middle),
      /Host to device · pageable\n840 us.*\n8 MiB\napp\.py:4/,
    );
    assert.match(
      await tooltipAt(page, "GPU 0 gaps", copy.start_ns - copy.gap_ns / 2),
      /^Gap: staging/,
    );
    await page.getByLabel("Stop showing this finding").click();
    assert.equal(await page.locator("#timeline .titles .site").count(), 0);
  });
});

await test("a managed finding is shown by the paging of its allocation", async () => {
  await inspect([...REFERENCE, make({ steps: 0, managed: 1 })], async (page) => {
    await page.click("#finding-1 button");
    const view = await viewOf(page);
    const fault = await tooltipAt(page, "Page faults", view.from + view.length / 2);
    assert.match(fault, /^gpu-fault\n200 us.*\nIn memory allocated at app\.py:8 main$/);
    assert.ok(view.length < 400e3);
  });
});

await test("buttons, keys, the wheel and dragging move the view, within the run", async () => {
  await inspect([make()], async (page) => {
    // A chart that is out of sight is painted later.
    await page.$eval(CHART, (canvas) => canvas.scrollIntoView({ block: "center" }));
    await page.getByRole("button", { name: "Whole run" }).click();
    const whole = await viewOf(page);
    const picture = () => page.$eval(CHART, (canvas) => canvas.toDataURL());
    const first = await picture();
    await page.getByLabel("Zoom in").click();
    assert.equal((await viewOf(page)).length, whole.length / 2);
    assert.notEqual(await picture(), first);

    const box = await page.locator(CHART).boundingBox();
    await page.mouse.move(box.x + box.width - 5, box.y + 40);
    await page.mouse.down();
    await page.mouse.move(box.x + 5, box.y + 40, { steps: 3 });
    await page.mouse.up();
    assert.equal((await viewOf(page)).to, whole.to);
    await page.mouse.wheel(0, -300);
    await page.waitForFunction((ns) => {
      const { fromNs, toNs } = document.getElementById("view").dataset;
      return toNs - fromNs < ns;
    }, whole.length / 4);
    await page.keyboard.press("0");
    await page.keyboard.press("-");
    assert.deepEqual(await viewOf(page), whole);
  });
});

await test("a long run on two GPUs is merged, and still adds up", async () => {
  const trace = make({ steps: 50000, gpus: 2 });
  const { gaps } = report(trace);
  await inspect([trace], async (page) => {
    const titles = await page.locator("#timeline .titles [title^=GPU]").allTextContents();
    assert.deepEqual(titles, ["GPU 0 stream 1", "GPU 0 gaps", "GPU 1 stream 1", "GPU 1 gaps"]);
    assert.deepEqual(await drawn(page, "stream"), [200000, 100000 * ((8 << 20) + 64)]);
    for (let i = 0; i < 10; i++) await page.press(CHART, "+");
    const view = await viewOf(page);
    const advice = await page.textContent("#view code");
    assert.match(advice, /^--from [\d.]+s --to [\d.]+s$/);
    for (const lane of ["GPU 0 stream 1", "GPU 1 stream 1"])
      assert.match(await tooltipAt(page, lane, view.from + view.length / 2), /\d events/);
    await page.locator("#gaps .live").first().click();
    assert.match(await page.innerText(".chip"), new RegExp(`on GPU ${gaps.largest[0].device}`));
    assert.ok((await viewOf(page)).length < 2 * gaps.largest[0].gap_ns);
  });
});

await test("of 256 ranks all have a lane, and the slow one is shown in detail", async () => {
  const trace = make({ ranks: 256, steps: 300 });
  const { copies, bytes } = report(trace).totals;
  await inspect([trace], async (page) => {
    assert.deepEqual(await drawn(page, "overview"), [copies, bytes]);
    const choices = await page.locator("option").allTextContents();
    assert.equal(choices.length, 8);
    assert.match(choices[0], /^app, rank 3 /);
    await page.selectOption("select", { index: 5 });
    const rank = [100, 101, 102, 103, 104, 105, 106, 107, 108].find(
      (number) => !choices.join().includes(`rank ${number} `),
    );
    await page.click("#ranks summary");
    await page.locator("#ranks .live", { has: page.getByText(`${rank}`, { exact: true }) }).click();
    assert.match(await page.innerText("#timeline .alert"), new RegExp(`--rank ${rank}$`));
  });
});

await test("a finding opens its own rank, and the slow rank is named at the top", async () => {
  await inspect([path.join(data, "mpi")], async (page) => {
    assert.match(await page.innerText("#verdict .slow"), /^Rank 0 is the slow one: .* 0\.199 s/);
    assert.match(await page.innerText("#finding-1"), /In the worst, rank 2: /);
    await page.click("#finding-1 button");
    assert.equal(await shownProcess(page), "rank 2");
    await page.click("#verdict .slow button");
    assert.equal(await shownProcess(page), "rank 0");
    await page.locator("#ranks .live", { hasText: "2632" }).click();
    assert.equal(await shownProcess(page), "rank 3");
  });
});

await test("the largest gaps have both lines and all causes, and a click shows one", async () => {
  const trace = path.join(data, "mpi");
  const { largest } = report(trace).gaps;
  const gap = largest[1];
  await inspect([trace], async (page) => {
    const rows = page.locator("#gaps .live");
    assert.equal(await rows.count(), largest.length);
    const text = await rows.nth(1).textContent();
    assert.ok(text.includes(`${gap.previous_site.label}to ${gap.next_site.label}`), text);
    for (const [cause, ns] of Object.entries(gap.by_cause))
      assert.equal(text.includes(`${cause} ${timeText(ns)}`), ns > 0, cause);
    await rows.nth(1).getByRole("button").press("Enter");
    assert.equal(await shownProcess(page), "rank 3");
    const view = await viewOf(page);
    assert.ok(view.from < gap.start_ns && gap.start_ns + gap.gap_ns < view.to);
    assert.match(
      await tooltipAt(page, "GPU 0 gaps", view.from + view.length / 2),
      /^Gap: module-load\n30\.1 ms/,
    );
  });
});

await test("the waits and the step are listed, and shown with their library line", async () => {
  const trace = make({ steps: 200, library: 30 });
  const { waits } = JSON.parse(memtrace("waits", "--format", "json", trace));
  const { steady } = report(trace);
  await inspect([trace], async (page) => {
    const [{ label, count, wait_ns }] = waits.lines;
    assert.equal(label, "app.py:6 main -> feed.py:30 upload");
    const cells = await page.locator("#waits .live").first().locator("td").allTextContents();
    assert.deepEqual(cells.slice(0, 3), [label, String(count), timeText(wait_ns)]);
    assert.match(
      await page.textContent("#gaps .ends div"),
      /^from app\.py:\d main -> feed\.py:30 upload/,
    );
    await page.click("#waits .live");
    const view = await viewOf(page);
    const middle = view.from + view.length / 2;
    assert.ok((await tooltipAt(page, "Thread 7", middle)).endsWith(label));

    const steps = `${steady.steps} steps of ${timeText(steady.step_ns)}`;
    assert.ok((await page.innerText(".steady")).includes(steps));
    await page.click(".steady button");
    const { from, length } = await viewOf(page);
    assert.equal(Math.round(length / steady.step_ns), 3);
    assert.ok((await tooltipAt(page, "Steady state", from + length / 2)).includes(steps));
  });
});

await test("a CPU fault tells its own line from its allocation's", async () => {
  const trace = path.join(data, "managed-ping-pong.mtrace");
  await inspect([trace], async (page) => {
    const { charts } = JSON.parse(await page.textContent("#result"));
    const { series } = charts.processes[0].lanes.find(({ kind }) => kind === "faults");
    const [ns] = series.find(({ category }) => category === "cpu-fault").marks;
    await linkTo(page, ns - 500, ns + 500);
    assert.match(
      await tooltipAt(page, "Page faults", ns),
      /^cpu-fault\n.*\nFaulted at (?!\S+:17 ).*\nIn memory allocated at \S+:17 /,
    );
  });
});

await test("a batch is one mark with all its bytes, and is no faster than attainable", async () => {
  const trace = path.join(data, "copy-variants.mtrace");
  const [item] = transfersOf(trace).filter(({ api }) => api === "cudaMemcpyBatchAsync");
  const uploads = report(trace).transfers.find(
    (row) => row.src_kind === "pinned" && row.dst_kind === "device",
  );
  const [alone, together] = [1024, 5120].map((bytes) =>
    uploads.by_size.find((row) => row.bytes === bytes),
  );
  assert.ok(alone.percent < 100);
  assert.equal(alone.percent, together.percent);
  await inspect([trace], async (page) => {
    await linkTo(page, item.start_ns - 2000, item.start_ns + 4000);
    assert.match(
      await tooltipAt(page, `GPU 0 stream ${item.stream}`, item.start_ns + 500),
      /^Host to device · pinned\n4 copies together, 1\.38 us.*\n10 KiB/,
    );
  });
});

await test("keys give an event's details, and none outlasts its event", async () => {
  await inspect([...REFERENCE, make()], async (page) => {
    assert.match(await page.textContent("#timeline .help"), /next, previous event/);
    await page.click("#finding-1 button");
    const view = await viewOf(page);
    await page.press(CHART, "n");
    const first = await page.innerText(DETAILS);
    assert.match(first, /8 MiB\s+app\.py:4 main$/);
    for (let i = 0; i < 5; i++) await page.keyboard.press("n");
    assert.ok((await viewOf(page)).from > view.from);
    for (let i = 0; i < 5; i++) await page.keyboard.press("p");
    assert.equal(await page.innerText(DETAILS), first);
    for (let i = 0; i < 3; i++) await page.keyboard.press("ArrowDown");
    assert.match(await page.innerText(DETAILS), /^Host to device · pageable/);

    await tooltipAt(page, "Thread 7", view.from + view.length / 2);
    for (let i = 0; i < 8; i++) await page.keyboard.press("ArrowRight");
    await painted(page);
    assert.ok(await page.isHidden("#tooltip"));
    assert.equal(await page.innerText(DETAILS), "");
  });
});

await test(
  "a tap gives an event's details",
  chromiumOnly("Playwright cannot tap there"),
  async () => {
    const trace = make({ steps: 2 });
    const [copy] = transfersOf(trace);
    await inspect(
      [trace],
      async (page) => {
        await page.touchscreen.tap(
          ...(await pointAt(page, "GPU 0 stream 1", copy.start_ns + copy.duration_ns / 2)),
        );
        await painted(page);
        assert.match(await page.innerText(DETAILS), /^Host to device · pageable\s+840 us/);
      },
      PHONE,
    );
  },
);
