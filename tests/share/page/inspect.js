// Opens reports in the browser, and reads their charts.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { painted, startBrowser } from "../browser.js";
import { folder, memtrace } from "../traced.js";

export const REFERENCE = ["--reference", "reference.json"];
export const CHART = "#timeline canvas[role=application]";
export const PHONE = { viewport: { width: 400, height: 700 }, hasTouch: true };
const DESKTOP = { viewport: { width: 1280, height: 800 } };
const MAX_PAGE_BYTES = 10e6;

export const browserName = process.env.TEST_BROWSER ?? "chromium";
export const browser = await startBrowser(browserName);
if (!browser) {
  console.log(`skipped: no ${browserName}; install it, or name it in ${browserName.toUpperCase()}`);
  process.exit(77);
}

/** Options for a test that Firefox leaves out. */
export function chromiumOnly(reason) {
  return { skip: browserName !== "chromium" && reason };
}

/** A new tab takes Firefox seconds, so there is one for each kind of screen. */
const tabs = new Map();
const problems = [];
let pageCount = 0;

async function tabFor(screen) {
  if (tabs.has(screen)) return tabs.get(screen);
  const page = await browser.newPage(screen);
  page.on("pageerror", (error) => problems.push(error));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  tabs.set(screen, page);
  return page;
}

/** Opens the report, and fails on any error in the page or any request that it makes. */
export async function inspect(words, check, screen = DESKTOP) {
  const file = path.join(folder, `report-${pageCount++}.html`);
  memtrace("report", "--format", "html", "-o", file, ...words);
  assert.ok(fs.statSync(file).size < MAX_PAGE_BYTES);
  const page = await tabFor(screen);
  await page.bringToFront();
  await page.goto(`file://${file}`);
  await painted(page);
  try {
    assert.doesNotMatch(await page.innerText("body"), /\b(NaN|undefined|null|Infinity)\b|`/);
    await check(page);
  } finally {
    assert.deepEqual(problems.splice(0), []);
  }
}

export async function viewOf(page) {
  await painted(page);
  const { fromNs, toNs } = await page.$eval("#view", (node) => ({ ...node.dataset }));
  return { from: Number(fromNs), to: Number(toNs), length: toNs - fromNs };
}

/** Where on the screen a lane of the timeline shows a moment. */
export async function pointAt(page, title, ns) {
  await page.$eval(CHART, (canvas) => canvas.scrollIntoView({ block: "center" }));
  const view = await viewOf(page);
  const chart = await page.locator(CHART).boundingBox();
  const row = await page.locator(`#timeline .titles [title="${title}"]`).boundingBox();
  return [chart.x + (chart.width * (ns - view.from)) / view.length, row.y + 8].map(Math.round);
}

export async function tooltipAt(page, title, ns) {
  await page.mouse.move(...(await pointAt(page, title, ns)));
  assert.ok(await page.isVisible("#tooltip"));
  return page.innerText("#tooltip");
}

/** The process that the timeline shows, such as "rank 2". */
export function shownProcess(page) {
  return page.$eval("select", (select) => select.value.match(/(rank|pid) \d+/)?.[0]);
}
