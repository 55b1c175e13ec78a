// The page as rows of `[depth, role, name, number, states, value, caption]`.

import { childrenOf, closedRoots, isVisible, live, numberOf, ours, queryAll, tidy } from "./dom.js";
import { CONTROLS, NAMED_BY_CONTENT, UNSEEN, captionOf, isSecret } from "./meaning.js";
import { nameOf, roleOf, statesOf, valueOf } from "./meaning.js";

const MOST_ROWS = 50000;
const MOST_MS = 3000;
/** In a page with more elements, changes are looked for near the viewport only. */
const MANY_ELEMENTS = 4000;

function rowOf(element, role, depth, name = nameOf(element, role)) {
  const [states, value] = [statesOf(element, role), valueOf(element, role)];
  return [depth, role, name, numberOf(element), states, value, captionOf(element, role, name)];
}

/** The row of any element, a wrapper too. */
export function describe(element) {
  const role = roleOf(element) ?? "generic";
  const row = rowOf(element, role, 0);
  if (!row[2] && !CONTROLS.has(role) && !isSecret(element)) {
    row[2] = tidy((element.innerText ?? "").slice(0, 400)).slice(0, 60);
  }
  return row;
}

/** The role of a wrapper that does something all the same. */
function roleByBehaviour(element, style, inPointer) {
  const tag = element.localName;
  if (tag === "body" || tag === "html" || tag === "label") return undefined;
  const { overflowY } = style;
  const scrolls = overflowY === "auto" || overflowY === "scroll";
  if (scrolls && element.scrollHeight > element.clientHeight + 1) return "scrollarea";
  const acts =
    (style.cursor === "pointer" && !inPointer) ||
    element.hasAttribute("onclick") ||
    element.getAttribute("draggable") === "true" ||
    parseInt(element.getAttribute("tabindex")) >= 0;
  return acts ? "generic" : undefined;
}

function isFar(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && (bottom < -innerHeight || top > 2 * innerHeight);
}

class Walk {
  rows = [];
  run = "";
  cut = false;
  visited = 0;
  until = performance.now() + MOST_MS;

  constructor(near) {
    this.near = near;
  }

  /** Ends the run of text, which belongs to the element `owner`. */
  flush({ depth, owner }) {
    const text = this.run && tidy(this.run);
    if (text) this.rows.push([depth, "text", text.slice(0, 401), numberOf(owner), "", null, 0]);
    this.run = "";
  }

  children(element, place, shown) {
    const closed = element.localName === "details" && !element.open;
    for (const child of childrenOf(element)) {
      if (this.cut) return;
      if (closed && child.localName !== "summary") continue;
      if (child.nodeType === Node.ELEMENT_NODE) this.visit(child, place);
      else if (child.nodeType === Node.TEXT_NODE && shown && !place.mute) this.run += child.data;
    }
  }

  visit(element, place) {
    if (++this.visited % 256 === 0) {
      this.cut = this.rows.length > MOST_ROWS || performance.now() > this.until;
    }
    const tag = element.localName;
    if (UNSEEN.has(tag) || ours.has(element)) return;
    if (element.getAttribute("aria-hidden") === "true") return;
    const style = getComputedStyle(element);
    const { display } = style;
    if (display === "none" || element.hidden === "until-found") return;
    if (this.near && isFar(element)) return;
    if (tag === "br") this.run += " ";
    const shown = style.visibility === "visible";
    let role = shown ? roleOf(element) : undefined;
    let name = role ? nameOf(element, role) : "";
    if ((role === "group" || role === "img") && (!name || place.mute)) role = undefined;
    if (role === "document" && !isVisible(element)) return;
    if (!role && shown && !place.mute) {
      role = roleByBehaviour(element, style, place.pointer);
      name = role ? nameOf(element, role) : "";
    }
    const inner = { ...place };
    if (element.firstElementChild) inner.pointer = style.cursor === "pointer";
    if (role) return this.line(element, role, name, place, inner);
    if (tag === "svg" && !element.querySelector("a, text, [role]")) return;

    const control = tag === "label" && shown ? element.control : null;
    // A label is told as the name of its control.
    if (control) inner.mute = !control.hasAttribute("aria-label");
    if (tag === "legend" || tag === "caption") inner.mute = true;
    if (control?.matches("input") && !control.checkVisibility({ visibilityProperty: true })) {
      // A check box or file input that is hidden behind a styled label.
      this.flush(place);
      this.rows.push(rowOf(control, roleOf(control), place.depth));
    }
    if (display === "inline" || display === "contents") return this.children(element, inner, shown);
    this.flush(place);
    inner.owner = element;
    this.children(element, inner, shown);
    this.flush(inner);
  }

  line(element, role, name, place, inner) {
    this.flush(place);
    const row = rowOf(element, role, place.depth, name);
    const count = this.rows.push(row);
    if (element.localName === "select") {
      for (const option of element.options) {
        const states = (option.selected ? "s" : "") + (option.disabled ? "d" : "");
        this.rows.push([place.depth + 1, "option", option.label, numberOf(option), states, null, 0]);
      }
      return;
    }
    if (role === "textbox" || role === "document" || role === "img" || role === "canvas") return;
    inner.depth++;
    inner.owner = element;
    // Text that is the name already is not told again, unless the name is cut.
    inner.mute = (NAMED_BY_CONTENT.has(role) && name.length <= 120) || row[5] !== null;
    this.children(element, inner, true);
    this.flush(inner);
    const only = this.rows.length === count + 1 && this.rows[count];
    if (only && only[1] === "text" && only[2].length <= 120 && (!name || name === only[2])) {
      row[2] = this.rows.pop()[2];
    } else if (only && !name && (role === "listitem" || role === "cell") && only[1] !== "text") {
      // An item that holds one thing is told as that thing.
      only[0]--;
      this.rows.splice(count - 1, 1);
    }
  }
}

/** The rows of the element `root`, or of the document. */
export function tree(root, forChanges) {
  const near = forChanges && document.getElementsByTagName("*").length > MANY_ELEMENTS;
  const start = root ? live(root) : (document.body ?? document.documentElement);
  const walk = new Walk(near);
  const place = { depth: 0, owner: start, mute: false, pointer: false };
  if (start) walk.visit(start, place);
  walk.flush(place);
  return { url: location.href, title: document.title, rows: walk.rows, cut: walk.cut, near };
}

export const frames = () => queryAll(document, "iframe, frame").filter(isVisible).map(numberOf);

/** Custom elements that may have a closed shadow root, which only the protocol can see. */
export function possibleHosts(most) {
  const unknown = (element) =>
    element.localName.includes("-") && !element.shadowRoot && !closedRoots.has(element);
  const hosts = queryAll(document, ":defined").filter(unknown).slice(0, most);
  for (const host of hosts) closedRoots.set(host, null);
  return hosts.map(numberOf);
}
