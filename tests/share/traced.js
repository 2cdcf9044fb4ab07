// Runs the command, in a folder of its own, on traces from the model GPU or a real one.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

export const folder = fs.mkdtempSync(path.join(os.tmpdir(), "memtrace-"));
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

export const data = fileURLToPath(new URL("../data", import.meta.url));
export const recorded = fs
  .readdirSync(data)
  .filter((name) => name.endsWith(".mtrace"))
  .map((name) => path.join(data, name));

export const HOSTILE = `</script><img src=x onerror="window.ran=1"><!--<script>\${1}"\\&lt;`;

function run(program, words) {
  const env = { ...process.env, XDG_CACHE_HOME: folder };
  const options = { cwd: folder, env, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 30 };
  return execFileSync(path.resolve(process.env.BUILD, program), words, options);
}

export function memtrace(...words) {
  return run("bin/memtrace", words);
}

/** Returns the folder that holds the trace, or the ranks' traces. */
export function make(options = {}) {
  const traces = fs.mkdtempSync(path.join(folder, "run-"));
  const words = Object.entries(options).map(([key, value]) => `${key}=${value}`);
  run("tests/bin/make-trace", [path.join(traces, "app.mtrace"), ...words]);
  return traces;
}

export function report(...words) {
  return JSON.parse(memtrace("report", "--format", "json", ...words));
}

export function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}
