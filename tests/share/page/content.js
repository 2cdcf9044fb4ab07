// What the page says.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { bytesText, timeText } from "../../../report/output/html/page/format.js";
import { lookOf } from "../../../report/output/html/page/palette.js";
import { painted } from "../browser.js";
import { HOSTILE, data, folder, make, recorded, report } from "../traced.js";
import { PHONE, REFERENCE, chromiumOnly, inspect, tooltipAt, viewOf } from "./inspect.js";

await test("a filtered page says so first", () =>
  inspect([...REFERENCE, "--device", "0", make({})], async (page) => {
    const first = await page.innerText("#report p");
    assert.equal(first, "Only the calls on device 0 are counted.");
  }));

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
    assert.equal(await page.locator("#bandwidth svg[role=group] .curve").count(), 6);
    assert.equal(await page.locator("#bandwidth svg[role=group] .point").count(), 2);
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
          const plain = (marked) => marked.replaceAll("`", "");
          assert.ok(shown[at].includes(plain(text)) && shown[at].endsWith(plain(caution ?? text)));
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

await test("no two causes of gaps differ by colour alone", async () => {
  await inspect([make()], async (page) => {
    const { causes } = JSON.parse(await page.textContent("#result")).charts;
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

await test("traces from a GPU", chromiumOnly("other tests open some of them"), async () => {
  for (const trace of recorded) {
    await inspect([trace], async (page) => {
      assert.equal(await page.textContent("h1"), report(trace).verdict);
      for (const show of await page.locator("#findings > .finding button").all())
        await show.click();
    });
  }
});

await test("a Python stack opens on the user's line", async () => {
  const trace = path.join(data, "resnet.mtrace");
  const { stack, site } = report(trace).findings[0];
  await inspect([trace], async (page) => {
    await page.click("#finding-1 .stack > summary");
    const rows = await page.locator("#finding-1 .stack > ol > li").allInnerTexts();
    assert.match(rows[0], /^\d\d frames in libtorch/);
    assert.ok(rows[1].includes(`${site.file}:${site.line}`), rows[1]);
    assert.equal(await page.locator("#finding-1 .stack li:not(.fold)").count(), stack.length);
  });
});

await test("a table sorts by its figures, not by their text", async () => {
  const trace = path.join(data, "copy-variants.mtrace");
  const bytes = report(trace)
    .transfers.map((row) => row.bytes)
    .sort((a, b) => b - a);
  await inspect([trace], async (page) => {
    const column = () => page.locator("#bandwidth td:nth-child(4)").allTextContents();
    const heading = page.locator("#bandwidth th", { hasText: "Bytes" });
    await heading.getByRole("button").click();
    assert.deepEqual(await column(), bytes.map(bytesText));
    await heading.getByRole("button").press("Enter");
    assert.deepEqual(await column(), bytes.reverse().map(bytesText));
    assert.equal(await heading.getAttribute("aria-sort"), "ascending");
  });
});

await test("it fits a phone, and names the columns that are cut off", async () => {
  const words = [...REFERENCE, make({ managed: 1, ranks: 2, function: "f".repeat(500) })];
  await inspect(
    words,
    async (page) => {
      await page.click("#finding-1 button");
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      assert.match(await page.innerText("#bandwidth .hint"), /^Scroll for .*Attainable, Share →$/);
      await page.$eval("#bandwidth .scroller", (node) => (node.scrollLeft = node.scrollWidth));
      await painted(page);
      assert.equal(await page.innerText("#bandwidth .hint"), "← Scroll back");
    },
    PHONE,
  );
  await inspect([make()], async (page) => assert.ok(await page.isHidden("#bandwidth .hint")));
});

await test("a point of the bandwidth chart gives its details by key", async () => {
  await inspect([...REFERENCE, make()], async (page) => {
    await page.locator("#bandwidth figure button").first().focus();
    await page.keyboard.press("Tab");
    await painted(page);
    assert.match(await page.innerText("#tooltip"), /^20 × 8 MiB, pageable/);
  });
});
