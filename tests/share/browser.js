// Starts one of the machine's own browsers. Playwright drives a stock Firefox by WebDriver BiDi, and
// package.json holds it at 1.62 because 1.66 sends a command that Firefox ESR 153 lacks.
import fs from "node:fs";
import path from "node:path";
import { chromium, firefox } from "playwright-core";

const BROWSERS = {
  chromium: { type: chromium, programs: ["chromium", "google-chrome", "chromium-browser"] },
  firefox: { type: firefox, programs: ["firefox-esr"], channel: "moz-firefox" },
};

/** The program is on PATH, or named by $CHROMIUM or $FIREFOX. Null if there is none. */
export async function startBrowser(name = "chromium") {
  const { type, programs, channel } = BROWSERS[name];
  const executablePath =
    process.env[name.toUpperCase()] ??
    programs
      .flatMap((program) => process.env.PATH.split(":").map((folder) => path.join(folder, program)))
      .find((file) => fs.existsSync(file));
  return executablePath ? type.launch({ executablePath, channel }) : null;
}

/** Waits until the page has painted what it was last told. */
export function painted(page) {
  return page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
  );
}
