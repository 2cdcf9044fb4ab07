// Starts the machine's own Chromium, or the one that $CHROMIUM names.
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

/** Null if there is none. */
export async function startBrowser() {
  const executablePath =
    process.env.CHROMIUM ??
    ["chromium", "google-chrome", "chromium-browser"]
      .flatMap((name) => process.env.PATH.split(":").map((folder) => path.join(folder, name)))
      .find((file) => fs.existsSync(file));
  return executablePath ? chromium.launch({ executablePath }) : null;
}

/** Waits until the page has painted what it was last told. */
export function painted(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}
