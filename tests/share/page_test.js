// memtrace report --format html, in headless Chromium.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { timeText } from "../../report/output/html/page/format.js";
import { painted, startBrowser } from "./browser.js";
import { HOSTILE, folder, make, memtrace, recorded, report, sum } from "./traced.js";

const REFERENCE = ["--reference", "reference.json"];
const MAX_PAGE_BYTES = 10e6;
const CHART = "#timeline canvas[role=img]";

const browser = await startBrowser();
if (!browser) {
  console.log("skipped: no Chromium on PATH; install one, or name it in CHROMIUM");
  process.exit(77);
}

/** Opens the report, and fails on any error in the page or any request that it makes. */
async function inspect(words, check, options = {}) {
  const file = path.join(folder, "report.html");
  memtrace("report", "--format", "html", "-o", file, ...words);
  assert.ok(fs.statSync(file).size < MAX_PAGE_BYTES);
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  await page.goto(`file://${file}`);
  await painted(page);
  try {
    assert.doesNotMatch(await page.innerText("body"), /\b(NaN|undefined|null|Infinity)\b/);
    await check(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

test("a filtered page says so first", () =>
  inspect([...REFERENCE, "--device", "0", make({})], async (page) => {
    const first = await page.innerText("#report p");
    assert.equal(first, "Only the calls on device 0 are counted.");
  }));

async function viewOf(page) {
  await painted(page);
  const { fromNs, toNs } = await page.$eval("#view", (node) => ({ ...node.dataset }));
  return { from: Number(fromNs), to: Number(toNs), length: toNs - fromNs };
}

async function tooltipAt(page, title, ns) {
  await page.locator(CHART).scrollIntoViewIfNeeded();
  const view = await viewOf(page);
  const chart = await page.locator(CHART).boundingBox();
  const row = await page.locator(`#timeline .titles [title="${title}"]`).boundingBox();
  await page.mouse.move(chart.x + (chart.width * (ns - view.from)) / view.length, row.y + 8);
  assert.ok(await page.isVisible("#tooltip"));
  return page.innerText("#tooltip");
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

await test("it opens on the verdict and the findings, with source and stack", async () => {
  const file = path.join(folder, "app.py");
  fs.writeFileSync(file, "def main():\n  d = new()\n  while True:\n    d.set(batch)\n");
  const words = [...REFERENCE, make({ file, managed: 1 })];
  const { verdict, findings } = report(...words);
  await inspect(words, async (page) => {
    assert.equal(await page.textContent("h1"), verdict);
    assert.deepEqual(
      await page.locator(".finding h3").allTextContents(),
      findings.map(({ rule }) => rule),
    );
    assert.match(await page.textContent("#finding-1 .line.own"), /^4 *d\.set\(batch\)$/);
    await page.click("#finding-1 summary");
    assert.equal(await page.innerText("#finding-1 li.own"), `main ${file}:4`);
    assert.equal(await page.locator("#bandwidth svg[role=img] .curve").count(), 6);
    assert.equal(await page.locator("#bandwidth svg[role=img] .point").count(), 2);
    assert.match(await page.innerText("#gaps tbody tr"), /^\s*staging/);
    assert.deepEqual(await page.locator("#memory .titles div").allTextContents(), [
      "device",
      "managed",
      "Migrations",
    ]);
  });
});

await test("it shows every fix, the library line and the parts of the cost", async () => {
  const seen = { further: 0, cautions: 0, waits: 0 };
  const inLibrary = [...REFERENCE, make({ library: 30, managed: 1 })];
  assert.equal(report(...inLibrary).findings[0].label, "app.py:4 main -> feed.py:30 upload");
  for (const words of [inLibrary, [...REFERENCE, make({ bytes: 64, steps: 200 })]]) {
    const { findings, totals } = report(...words);
    await inspect(words, async (page) => {
      for (const [index, { label, fixes }] of findings.entries()) {
        const card = page.locator(`#finding-${index + 1}`);
        assert.equal(await card.locator(".site").textContent(), label);
        const shown = await card.locator(".fix").allTextContents();
        assert.equal(shown.length, fixes.length);
        fixes.forEach(({ text, caution, saving_ns }, at) => {
          assert.ok(shown[at].includes(text) && shown[at].endsWith(caution ?? text));
          if (at && saving_ns !== null)
            assert.match(shown[at], new RegExp(`^Or, .*\\(saves .* ${timeText(saving_ns)}\\)`));
          seen.further += at > 0;
          seen.cautions += caution !== null;
        });
      }
      if (!totals.wait_cost_ns) return;
      const costs = await page.textContent(".costs");
      assert.ok(costs.includes(`GPU idle after waits ${timeText(totals.wait_cost_ns)}`), costs);
      seen.waits++;
    });
  }
  assert.ok(Object.values(seen).every(Boolean), JSON.stringify(seen));
});

await test("a click on a finding shows it, and a small trace keeps every event", async () => {
  const trace = make({ steps: 300 });
  const copies = JSON.parse(memtrace("transfers", "--format", "json", trace));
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
    assert.match(fault, /^gpu-fault\n200 us.*\napp\.py:8 main$/);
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

await test("it follows the theme, and fits a phone", async () => {
  const phone = { colorScheme: "dark", viewport: { width: 360, height: 700 } };
  await inspect(
    [...REFERENCE, make({ managed: 1, ranks: 2, function: "f".repeat(500) })],
    async (page) => {
      const background = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
      assert.equal(await background(), "rgb(15, 19, 25)");
      await page.click("#theme");
      assert.equal(await background(), "rgb(246, 247, 249)");
      await page.click("#finding-1 button");
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    },
    phone,
  );
});

await test("no two causes of gaps differ by colour alone", async () => {
  await inspect([make()], async (page) => {
    const { causes } = JSON.parse(await page.textContent("#result")).charts;
    const { lookOf } = await import("../../report/output/html/page/palette.js");
    const textures = Object.keys(causes).map((cause) => lookOf(cause).texture);
    assert.equal(new Set(textures).size, textures.length);
  });
});

await test("names and source text stay text", async () => {
  const file = path.join(folder, "<b>.py");
  const source = `${HOSTILE} /* SCRIPT */ "RESULT"`;
  fs.writeFileSync(file, `${source}\n`.repeat(9));
  const trace = make({ file, name: HOSTILE, function: HOSTILE, gpu: HOSTILE, ranks: 2 });
  await inspect([...REFERENCE, trace], async (page) => {
    await page.click("#finding-1 button");
    const view = await viewOf(page);
    assert.ok((await tooltipAt(page, "Thread 7", view.from + view.length / 2)).includes(HOSTILE));
    assert.equal(await page.textContent("#finding-1 .site"), `<b>.py:4 ${HOSTILE}`);
    assert.equal(await page.textContent("#finding-1 .line.own"), `4${source}`);
    assert.ok((await page.title()).startsWith(HOSTILE));
    assert.deepEqual(
      await page.evaluate(() => [window.ran, document.images.length, document.scripts.length]),
      [undefined, 0, 2],
    );
  });
});

await test("a long run is merged, and still adds up", async () => {
  await inspect([make({ steps: 100000 })], async (page) => {
    assert.deepEqual(await drawn(page, "stream"), [200000, 100000 * ((8 << 20) + 64)]);
    for (let i = 0; i < 10; i++) await page.press(CHART, "+");
    const view = await viewOf(page);
    const advice = await page.textContent("#view code");
    assert.match(advice, /^--from [\d.]+s --to [\d.]+s$/);
    assert.match(await tooltipAt(page, "GPU 0 stream 1", view.from + view.length / 2), /\d events/);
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
  });
});

await test("a program with very many sites and long names still fits", async () => {
  const trace = make({ sites: 3000, function: "<".repeat(3000), steps: 3000 });
  await inspect([...REFERENCE, trace], async (page) =>
    assert.match(await page.textContent("#sites"), /The JSON report has all 3,00\d/),
  );
});

await test("what a trace lacks is said first", async () => {
  await inspect([make({ killed: 1, untimed: 1 })], async (page) => {
    assert.match(await page.innerText("main"), /^The run ended early/);
    assert.match(await page.innerText("footer"), /host-side[^]*no reference/);
  });
  await inspect([make({ steps: 40000, limit: 2 << 20 })], async (page) =>
    assert.match(await page.innerText("#timeline .legend"), /removed by the size limit/),
  );
  await inspect(["--from", "1h", make()], async (page) =>
    assert.equal(await page.locator(".finding").count(), 0),
  );
});

await test("traces from a GPU", async () => {
  for (const trace of recorded) {
    await inspect([trace], async (page) => {
      assert.equal(await page.textContent("h1"), report(trace).verdict);
      for (const show of await page.locator("#findings > .finding button").all())
        await show.click();
    });
  }
});

await browser.close();
