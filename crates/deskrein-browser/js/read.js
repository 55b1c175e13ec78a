// The page's markup, text, boxes and styles.

import { Refusal, childrenOf, isVisible, live, numberOf, ours, rootsOf, shadowOf } from "./dom.js";
import { tidy } from "./dom.js";
import { matching } from "./find.js";
import { UNSEEN, isSecret } from "./meaning.js";
import { describe } from "./tree.js";

const VOID = /^(area|base|br|col|embed|hr|img|input|source|track|wbr)$/;
const escaped = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");

/** React copies a field's text into its `value` attribute, a password's too. */
const attributeOf = (element, name) =>
  name.toLowerCase() === "value" && isSecret(element) ? null : element.getAttribute(name);

function markup(node) {
  if (node.nodeType === Node.TEXT_NODE) {
    const kept = node.parentElement?.closest("pre, textarea");
    return escaped(kept ? node.data : node.data.replace(/\s+/g, " ")).replaceAll("&quot;", '"');
  }
  const tag = node.localName;
  if (node.nodeType !== Node.ELEMENT_NODE || ours.has(node)) return "";
  if (UNSEEN.has(tag) || tag === "link" || tag === "meta") return "";
  let html = `<${tag}`;
  for (const name of node.getAttributeNames()) {
    const value = attributeOf(node, name);
    if (value === null || name === "style" || name === "srcdoc") continue;
    html += value ? ` ${name}="${escaped(value.replace(/^data:[^]*/, "data:…"))}"` : ` ${name}`;
  }
  if (VOID.test(tag)) return `${html}>`;
  const inner = tag === "svg" || isSecret(node) ? [] : [...childrenOf(node)];
  return `${html}>${inner.map(markup).join("")}</${tag}>`;
}

/** `innerText` knows nothing of shadow roots, so it is asked only where there are none. */
function drawnText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
  if (node.nodeType !== Node.ELEMENT_NODE || UNSEEN.has(node.localName)) return "";
  const { display } = getComputedStyle(node);
  if (display === "none") return "";
  const slots = node.localName === "slot" || node.querySelector("slot");
  const plain = !shadowOf(node) && !slots && rootsOf(node).length === 1;
  const text = plain ? (node.innerText ?? node.textContent) : [...childrenOf(node)].map(drawnText).join("");
  return display === "inline" || display === "contents" ? text : `\n${text}\n`;
}

export function content(number, asText, offset, length) {
  const root = number ? live(number) : (document.body ?? document.documentElement);
  const text = asText ? drawnText(root).replace(/\n\s*\n\s*/g, "\n\n").trim() : markup(root);
  const end = offset + length;
  // Never between the halves of a surrogate pair.
  const part = text.slice(offset, text.codePointAt(end - 1) > 0xffff ? end + 1 : end);
  const next = offset + part.length < text.length ? offset + part.length : null;
  return { url: location.href, title: document.title, content: part, total: text.length, next };
}

export function boxOf(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  const round = (length) => Math.round(length * 100) / 100;
  return { x: round(x), y: round(y), width: round(width), height: round(height) };
}

export function query(steps, scope, names, limit) {
  const all = matching(steps, scope);
  const items = all.slice(0, limit).map((element) => {
    const attributes = (names ?? element.getAttributeNames()).map((name) => [
      name,
      attributeOf(element, name)?.slice(0, 500) ?? null,
    ]);
    return {
      row: describe(element),
      tagName: element.localName,
      text: isSecret(element) ? "" : tidy(element.innerText ?? element.textContent).slice(0, 200),
      attributes: Object.fromEntries(attributes),
      boundingBox: boxOf(element),
      isVisible: isVisible(element),
    };
  });
  return { count: all.length, items };
}

const USUAL =
  "display position width height margin padding border color background-color font-family " +
  "font-size font-weight line-height opacity visibility overflow z-index";
const MORE =
  "top right bottom left box-sizing min-width max-width min-height max-height float " +
  "flex flex-direction flex-wrap justify-content align-items align-self gap " +
  "grid-template-columns grid-template-rows grid-area border-top border-right border-bottom " +
  "border-left border-radius outline-style box-shadow background-image font-style " +
  "letter-spacing text-align text-decoration-line text-transform text-overflow white-space " +
  "transform filter backdrop-filter clip-path object-fit aspect-ratio cursor pointer-events " +
  "transition animation";
/** Values that say no more than their absence. */
const PLAIN = /^(|none|normal|auto|0px|all|0 1 auto|row|nowrap|clip|fill|start|0px none .*|none 0s .*)$/;

function values(style, names) {
  const dashed = (name) =>
    name.startsWith("--") ? name : name.replace(/([a-z])([A-Z])/g, "$1-$2").toLowerCase();
  return names.map((name) => [name, style.getPropertyValue(dashed(name))]);
}

function telling(style) {
  const more = values(style, MORE.split(" ")).filter(([, value]) => !PLAIN.test(value));
  return Object.fromEntries([...values(style, USUAL.split(" ")), ...more]);
}

const identity = (element) => ({
  tagName: element.localName,
  id: element.getAttribute("id") ?? "",
  className: element.getAttribute("class") ?? "",
  boundingBox: boxOf(element),
});

export function styles(number, names) {
  const element = live(number);
  const found = values(getComputedStyle(element), names ?? USUAL.split(" "));
  const computedStyles = Object.fromEntries(found);
  return { ...identity(element), computedStyles, isVisible: isVisible(element) };
}

function animationOf(animation) {
  const { effect } = animation;
  const { duration, delay, iterations, easing, direction, fill } = effect.getTiming();
  return {
    name: animation.animationName ?? animation.transitionProperty ?? animation.id,
    type: animation.constructor.name,
    pseudoElement: effect.pseudoElement ?? undefined,
    playState: animation.playState,
    currentTime: Math.round(animation.currentTime),
    timing: { duration, delay, iterations: String(iterations), easing, direction, fill },
    keyframes: effect.getKeyframes(),
  };
}

export function computed(number, withPseudo, withAnimations) {
  const element = live(number);
  const computedStyles = telling(getComputedStyle(element));
  const pseudoElements = {};
  for (const pseudo of withPseudo ? ["::before", "::after", "::marker", "::placeholder"] : []) {
    const style = getComputedStyle(element, pseudo);
    const exists = {
      "::marker": computedStyles.display === "list-item",
      "::placeholder": element.hasAttribute("placeholder"),
    };
    if (exists[pseudo] ?? !PLAIN.test(style.content)) {
      pseudoElements[pseudo] = { content: style.content, ...telling(style) };
    }
  }
  const running = withAnimations ? element.getAnimations({ subtree: true }) : [];
  const animations = running.filter(({ effect }) => effect.target === element).map(animationOf);
  const { tagName, id } = identity(element);
  const body = Object.entries(computedStyles).map(([name, value]) => `${name}: ${value};`);
  const cssSnippet = `${tagName}${id && `#${CSS.escape(id)}`} { ${body.join(" ")} }`;
  return { ...identity(element), computedStyles, pseudoElements, animations, cssSnippet };
}

let unmark = () => {};

/** Draws a frame that follows the element. It replaces the last one. */
export function highlight(number, color, duration, scrollFirst) {
  const element = live(number);
  if (!CSS.supports("color", color)) throw new Refusal("invalid", "color is no CSS colour", [color]);
  if (scrollFirst) element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  unmark();
  const mark = document.createElement("div");
  ours.add(mark);
  mark.ariaHidden = "true";
  // As a popover it is above every z-index and modal dialog.
  mark.popover = "manual";
  const set = (name, value) => mark.style.setProperty(name, value, "important");
  set("all", "initial");
  set("position", "fixed");
  set("pointer-events", "none");
  set("outline", "3px solid");
  set("outline-color", color);
  const follow = () => {
    const box = element.getBoundingClientRect();
    for (const side of ["left", "top", "width", "height"]) set(side, `${box[side]}px`);
  };
  follow();
  document.documentElement.append(mark);
  mark.showPopover();
  const stop = new AbortController();
  for (const type of ["scroll", "resize"]) {
    addEventListener(type, follow, { capture: true, passive: true, signal: stop.signal });
  }
  unmark = () => {
    stop.abort();
    mark.remove();
  };
  if (duration > 0) setTimeout(unmark, duration);
  return { boundingBox: boxOf(element), isVisible: isVisible(element) };
}

/** The viewport and the page, in CSS pixels. */
export function view() {
  const page = document.scrollingElement ?? document.documentElement;
  return {
    url: location.href,
    title: document.title,
    x: scrollX,
    y: scrollY,
    width: innerWidth,
    height: innerHeight,
    pageWidth: page?.scrollWidth ?? innerWidth,
    pageHeight: page?.scrollHeight ?? innerHeight,
    ratio: devicePixelRatio,
  };
}

export const passwordFields = () =>
  rootsOf(document).flatMap((root) => [...root.querySelectorAll("input, textarea")].filter(isSecret).map(numberOf));
