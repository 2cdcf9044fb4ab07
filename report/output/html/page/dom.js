// Builds elements. Text only ever becomes a text node, and the page's policy forbids the rest.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Element} node @param {Child[]} children */
export function fill(node, children) {
  node.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} className @param {Child[]} children
 */
export function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  fill(node, children);
  return node;
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
export function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  fill(node, children);
  return node;
}

/** @param {string} text @param {() => void} action @param {string} [label] if the text is a sign */
export function button(text, action, label) {
  const node = element("button", "", text);
  node.type = "button";
  if (label) node.ariaLabel = node.title = label;
  node.addEventListener("click", action);
  return node;
}

/** Text of the report, in which `backticks` mark commands and code. @param {string} text */
export function richText(text) {
  const parts = text.split(/`([^`]+)`/);
  return element(
    "span",
    "",
    ...parts.map((part, at) => (at % 2 ? element("code", "", part) : part)),
  );
}

/** @param {string} text */
export function sentence(text, className = "") {
  return element("p", className, richText(text));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id @param {string} title @param {string} lead @param {Child[]} children */
export function section(id, title, lead, ...children) {
  const heading = element("div", "heading", element("h2", "", title), sentence(lead));
  const node = element("section", "", heading, ...children);
  node.id = id;
  return node;
}

/** @param {{clientX: number, clientY: number}} event @param {Child[]} lines the first is the heading */
export function showTooltip(event, lines) {
  const tip = byId("tooltip");
  fill(
    tip,
    lines.map((line) => line && element("div", "", line)),
  );
  tip.hidden = false;
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  const above = event.clientY + tip.offsetHeight + 24 > innerHeight;
  tip.style.left = `${Math.max(8, Math.min(event.clientX + 14, room))}px`;
  tip.style.top = `${event.clientY + (above ? -tip.offsetHeight - 12 : 18)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** Shows a tooltip while the node is pointed at, or has the focus from a key or a touch.
 * @param {SVGElement} node @param {(string | false)[]} lines */
export function addTooltip(node, lines) {
  const showBeside = () => {
    const { right, bottom } = node.getBoundingClientRect();
    if (document.activeElement === node) showTooltip({ clientX: right, clientY: bottom }, lines);
  };
  Object.assign(node, { tabIndex: 0, role: "img", ariaLabel: lines.filter(Boolean).join("; ") });
  node.addEventListener("pointermove", (event) => showTooltip(event, lines));
  node.addEventListener("pointerleave", hideTooltip);
  node.addEventListener("blur", hideTooltip);
  // A frame later, because taking the focus may scroll the page, which hides the tooltip.
  for (const type of ["focus", "click"])
    node.addEventListener(type, () => requestAnimationFrame(showBeside));
}
