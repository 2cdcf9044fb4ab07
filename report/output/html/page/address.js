// Keeps what the timeline shows in the page's address, so that a link, a reload and Back show it too.
import { button, element } from "./dom.js";

/** Browsers limit how often a page may change its address, so a gesture has to end first. */
const SETTLE_MS = 150;
const COPIED_MS = 2000;

export class Address {
  /** @param {() => Record<string, number>} describe the present view
   * @param {(fields: Map<string, number>) => void} restore */
  constructor(describe, restore) {
    this.describe = describe;
    this.restore = restore;
    this.timer = 0;
    addEventListener("popstate", () => this.read());
  }

  get link() {
    const fields = Object.entries(this.describe()).map(([key, value]) => `${key}=${value}`);
    return `${location.href.split("#")[0]}#${fields.join("&")}`;
  }

  /** Shows what the address says, and tells whether it said anything. */
  read() {
    const fields = [...new URLSearchParams(location.hash.slice(1))]
      .filter(([, text]) => /^\d{1,18}$/.test(text))
      .map(([key, text]) => /** @type {const} */ ([key, Number(text)]));
    this.restore(new Map(fields));
    this.cancel();
    return fields.length > 0;
  }

  cancel() {
    clearTimeout(this.timer);
    this.timer = 0;
  }

  /** @param {"pushState" | "replaceState"} method */
  write(method) {
    this.cancel();
    try {
      if (this.link !== location.href) history[method](null, "", this.link);
    } catch {
      // In a sandboxed frame, the page works without an address.
    }
  }

  /** For panning and zooming, which Back passes over. */
  update() {
    this.cancel();
    this.timer = setTimeout(() => this.write("replaceState"), SETTLE_MS);
  }

  /** Makes a change that Back undoes. @param {() => void} change */
  visit(change) {
    if (this.timer) this.write("replaceState");
    change();
    this.write("pushState");
  }

  /** A page that comes by plain HTTP has no clipboard, so there the link is offered as text. */
  copyControls() {
    const text = Object.assign(element("input", "link"), {
      readOnly: true,
      hidden: true,
      ariaLabel: "Link to this view",
    });
    text.addEventListener("blur", () => (text.hidden = true));
    const copy = button("Copy link", async () => {
      try {
        await navigator.clipboard.writeText(this.link);
        copy.textContent = "Copied";
        setTimeout(() => (copy.textContent = "Copy link"), COPIED_MS);
      } catch {
        Object.assign(text, { value: this.link, hidden: false });
        text.focus();
        text.select();
      }
    });
    return { copy, text };
  }
}
