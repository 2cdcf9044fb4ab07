// What outlasts a reload: the view in the address, and the theme.
import assert from "node:assert/strict";
import { test } from "node:test";
import { painted } from "../browser.js";
import { make } from "../traced.js";
import { CHART, REFERENCE, browserName, inspect, shownProcess, viewOf } from "./inspect.js";

async function stateOf(page) {
  const { from, to } = await viewOf(page);
  const chip = (await page.isVisible(".chip")) && (await page.innerText(".chip b"));
  return { from: Math.round(from), to: Math.round(to), process: await shownProcess(page), chip };
}

function goBack(page) {
  return page.evaluate(
    () =>
      new Promise((done) => {
        addEventListener("popstate", () => done());
        history.back();
      }),
  );
}

async function reload(page) {
  await page.reload();
  await painted(page);
}

await test("a reload, Back and a copied link show the same view", async () => {
  // These ranks share a pid, as ranks on several hosts may.
  await inspect([...REFERENCE, make({ ranks: 4 })], async (page) => {
    const opening = await stateOf(page);
    await page.click("#finding-1 button");
    const finding = await stateOf(page);
    assert.deepEqual([finding.process, finding.chip], ["rank 3", "1. pageable"]);
    await page.selectOption("select", { index: 2 });
    await page.press(CHART, "+");
    const zoomed = await stateOf(page);
    await page.waitForFunction((to) => location.hash.endsWith(`to=${to}`), zoomed.to);
    await page.click("#contents a:last-child");
    await reload(page);
    assert.deepEqual(await stateOf(page), zoomed);

    await page.evaluate(() => {
      navigator.clipboard.writeText = async (text) => (window.copied = text);
    });
    await page.getByRole("button", { name: "Copy link" }).click();
    const link = await page.evaluate(() => window.copied);
    await goBack(page);
    assert.deepEqual(await stateOf(page), finding);
    await goBack(page);
    assert.deepEqual(await stateOf(page), opening);

    await page.goto("about:blank");
    await page.goto(link);
    assert.deepEqual(await stateOf(page), zoomed);
    const box = await page.locator(CHART).boundingBox();
    assert.ok(box.y >= 0 && box.y + box.height <= 800);

    await page.evaluate(() => Object.defineProperty(navigator, "clipboard", { value: undefined }));
    await page.getByRole("button", { name: "Copy link" }).click();
    assert.equal(await page.getByLabel("Link to this view").inputValue(), link);
  });
});

await test("a link that was cut, or is of another report, opens as if there were none", async () => {
  await inspect([...REFERENCE, make({ ranks: 2 })], async (page) => {
    const opening = await stateOf(page);
    const file = page.url();
    for (const hash of ["process=9&finding=99&from=5&to=x", "gap=0&from=1200&to"]) {
      await page.goto("about:blank");
      await page.goto(`${file}#${hash}`);
      assert.deepEqual(await stateOf(page), opening);
    }
  });
});

await test("the theme is the system's, until the reader chooses", async () => {
  await inspect([make()], async (page) => {
    const isDark = async () => {
      await painted(page);
      const colour = await page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
      return colour === "rgb(15, 19, 25)";
    };
    // Playwright cannot change Firefox's idea of the system's theme.
    for (const colorScheme of browserName === "chromium" ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      assert.equal(await isDark(), colorScheme === "dark");
    }
    const wasDark = await isDark();
    for (const expected of [!wasDark, wasDark]) {
      await page.click("#theme");
      await reload(page);
      assert.equal(await isDark(), expected);
    }
  });
});
