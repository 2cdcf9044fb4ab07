// memtrace report --format html, in the headless browser that $TEST_BROWSER names.
import { browser } from "./page/inspect.js";

await import("./page/content.js");
await import("./page/timeline.js");
await import("./page/sharing.js");
await browser.close();
