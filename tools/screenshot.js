// Usage: BUILD=build node tools/screenshot.js TRACE PICTURE.png
// Pictures the top of a trace's HTML report, with its first finding shown on the timeline.
// Needs pngquant.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { painted, startBrowser } from "../tests/share/browser.js";
import { memtrace } from "../tests/share/traced.js";

const [trace, picture] = process.argv.slice(2);
const browser = await startBrowser();
const page = await browser.newPage({ viewport: { width: 1200, height: 2000 } });
await page.setContent(memtrace("report", "--format", "html", path.resolve(trace)));
await page.click("#finding-1 button");
await page.mouse.move(0, 0);
await painted(page);
const timeline = await page.locator("#timeline").boundingBox();
const clip = { x: 0, y: 0, width: 1200, height: timeline.y + timeline.height + 20 };
await page.screenshot({ path: picture, clip });
await browser.close();
execFileSync("pngquant", ["--force", "--nofs", "--strip", "--ext", ".png", picture]);
