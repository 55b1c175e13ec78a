// Where the pointer must go to reach an element, and a guard that it reaches nothing else.

import { Refusal, isVisible, isWithin, live, nearest, nextFrame, shadowOf } from "./dom.js";
import { CONTROLS, isDisabled, labelsOf, roleOf } from "./meaning.js";
import { describe } from "./tree.js";

export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  for (;;) {
    const inner = element && shadowOf(element)?.elementFromPoint(x, y);
    if (!inner || inner === element) return element;
    element = inner;
  }
}

const isControl = (element) => CONTROLS.has(roleOf(element));

/** 2 if a click on `hit` is one on `element`, 1 if it is on a control inside it, else 0. */
function reach(element, hit) {
  if (!hit) return 0;
  const standIns = [element, ...(element.labels ?? [])];
  if (element.localName === "label" && element.control === hit) return 2;
  if (standIns.some((standIn) => isWithin(hit, standIn))) {
    const first = nearest(hit, (other) => standIns.includes(other) || isControl(other));
    return standIns.includes(first) ? 2 : 1;
  }
  // An icon or caption that lets clicks through to its button.
  return hit === nearest(element, isControl) ? 2 : 0;
}

const SPOTS = [0.5, 0.2, 0.8].flatMap((y) => [0.5, 0.2, 0.8, 0.03, 0.97].map((x) => [x, y]));

/** The best point of `element` in the viewport, and what is there. */
function bestPoint(element) {
  let best = { reach: -1 };
  const shapes = [element, ...(element.labels ? labelsOf(element) : [])];
  if (!element.getClientRects().length) shapes.push(...element.children);
  for (const box of shapes.flatMap((shape) => [...shape.getClientRects()])) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    if (width < 1 || height < 1) continue;
    for (const [across, down] of SPOTS) {
      const [x, y] = [Math.floor(left + width * across), Math.floor(top + height * down)];
      const hit = elementAt(x, y);
      const point = { x, y, hit, reach: reach(element, hit) };
      if (point.reach === 2) return point;
      if (point.reach > best.reach) best = point;
    }
  }
  return best;
}

function obstacle(hit) {
  if (!hit) return new Refusal("wait", "it is outside the viewport");
  const id = hit.getAttribute("id");
  const [, , name] = describe(hit);
  const tag = hit.localName + (id ? `#${id}` : [...hit.classList].map((c) => `.${c}`).join(""));
  return new Refusal("wait", "the pointer would reach something else", [`${tag} ${name}`.trim()]);
}

async function holdsStill(element) {
  const place = () => JSON.stringify(element.getBoundingClientRect());
  const before = place();
  await nextFrame();
  // An animation that has just begun has not moved anything yet.
  const mayMove = ({ playState, effect }) =>
    playState === "running" && effect?.target && isWithin(element, effect.target);
  if (document.getAnimations().some(mayMove)) await nextFrame().then(nextFrame);
  return place() === before;
}

const isOff = (element) => isDisabled(nearest(element, isControl) ?? element.control ?? element);

export function checkUsable(element, mustBeEnabled) {
  if (!isVisible(element) && !(element.labels && labelsOf(element).some(isVisible))) {
    throw new Refusal("wait", "it is not visible");
  }
  if (mustBeEnabled && isOff(element)) throw new Refusal("wait", "it is disabled");
}

export function reveal(element, block = "center") {
  const shown = isVisible(element) || !element.labels ? element : (element.labels[0] ?? element);
  shown.scrollIntoView({ block, inline: "center", behavior: "instant" });
}

/** A point at which the pointer reaches the element, once that is usable and still. */
export async function aim(number, mustBeEnabled, scrollFirst) {
  const element = live(number);
  checkUsable(element, mustBeEnabled);
  if (scrollFirst) reveal(element);
  // The other two places get it out from under a sticky header or footer.
  for (const block of ["center", "end", "start"]) {
    if (bestPoint(element).reach > 0) break;
    reveal(element, block);
  }
  if (!(await holdsStill(element))) throw new Refusal("wait", "it is still moving");
  checkUsable(live(number), mustBeEnabled);
  const { x, y, hit, reach: how } = bestPoint(element);
  if (how <= 0) throw obstacle(hit);
  return { x, y, download: Boolean(nearest(element, (other) => other.matches("a[download]"))) };
}

/** Where a frame's own viewport lies in this one. */
export function frameBox(number) {
  const frame = live(number);
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const scale = frame.offsetWidth ? box.width / frame.offsetWidth : 1;
  const x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  const y = box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale;
  return { x, y, scale };
}

/** A point of a frame as one of this document, if the pointer reaches the frame there. */
export async function through(number, innerX, innerY) {
  if (!(await holdsStill(live(number)))) throw new Refusal("wait", "its frame is still moving");
  const box = frameBox(number);
  const [x, y] = [box.x + innerX * box.scale, box.y + innerY * box.scale];
  const hit = elementAt(x, y);
  if (hit !== live(number)) throw obstacle(hit);
  return { x, y };
}

const PRESSES = "pointerdown mousedown pointerup mouseup click auxclick dblclick contextmenu";
let guard;

/**
 * Stops the coming input unless its first event passes `isRight`. The page can change between the
 * last check and the input, if only because the pointer has arrived.
 */
export function stopUnless(types, isRight) {
  disarm();
  const mine = { verdict: "unseen", stop: new AbortController(), ended: new AbortController() };
  const listen = (event) => {
    if (!event.isTrusted) return;
    if (mine.verdict === "unseen") mine.verdict = isRight(event) ? "hit" : "missed";
    if (mine.verdict === "hit") return mine.stop.abort();
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  for (const type of types.split(" ")) {
    addEventListener(type, listen, { capture: true, signal: mine.stop.signal });
  }
  // The person's own input must get through, even if the server is gone.
  setTimeout(() => mine.stop.abort(), 3000);
  guard = mine;
}

export function arm(number) {
  const element = live(number);
  // An event in this document is one that a frame did not get.
  const isFrame = element.matches("iframe, frame");
  const isOnIt = (event) => reach(element, elementAt(event.clientX, event.clientY)) > 0;
  stopUnless(PRESSES, (event) => !isFrame && isOnIt(event) && !isOff(element));
  if (element.matches("a, button, input, label, [role=button]")) watchRelease(element, guard);
}

/** Such a control acts only if it is still in its place, and enabled, when the button comes up. */
function watchRelease(element, mine) {
  const box = element.getBoundingClientRect();
  const holds = ({ left, top, right, bottom }, { clientX: x, clientY: y }) =>
    x >= left && x <= right && y >= top && y <= bottom;
  const listen = (event) => {
    if (!event.isTrusted) return;
    const hasLeft = holds(box, event) && !holds(element.getBoundingClientRect(), event);
    if (mine.verdict === "hit" && (hasLeft || !element.isConnected || isOff(element))) {
      mine.verdict = "changed";
    }
    mine.ended.abort();
  };
  addEventListener("pointerup", listen, { capture: true, signal: mine.ended.signal });
}

export function disarm() {
  const verdict = guard?.verdict;
  guard?.stop.abort();
  guard?.ended.abort();
  guard = undefined;
  return verdict;
}

/** Fails unless the pointer, which has just moved to this point, is on the element. */
export async function checkArrived(number, x, y, inOwnProcess) {
  if (inOwnProcess) await nextFrame();
  const [element, hit] = [live(number), elementAt(x, y)];
  if (reach(element, hit) === 0) throw obstacle(hit);
  if (isOff(element)) throw new Refusal("wait", "it is disabled");
  // The browser routes input to a frame's process by the last picture it drew, which lags.
  if (inOwnProcess && !document.documentElement.matches(":hover")) {
    throw new Refusal("wait", "the pointer does not reach its frame");
  }
}

const AXES = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0], top: [0, -1], bottom: [0, 1] };

/** Scrolls the pane that holds the element, or the page. Null if nothing there scrolls. */
export function scroll(number, direction, pixels) {
  const [across, down] = AXES[direction];
  const page = document.scrollingElement;
  const scrolls = (element) => {
    const { overflowX, overflowY } = getComputedStyle(element);
    const overflows = across
      ? element.scrollWidth > element.clientWidth + 1
      : element.scrollHeight > element.clientHeight + 1;
    return overflows && (element === page || /auto|scroll/.test(across ? overflowX : overflowY));
  };
  const middle = () => (page && scrolls(page) ? page : elementAt(innerWidth / 2, innerHeight / 2));
  const pane = nearest(number ? live(number) : middle(), scrolls);
  if (!pane) return null;
  const place = () => Math.round(across ? pane.scrollLeft : pane.scrollTop);
  const [view, whole] = across
    ? [pane.clientWidth, pane.scrollWidth]
    : [pane.clientHeight, pane.scrollHeight];
  const before = place();
  const length = direction === "top" || direction === "bottom" ? whole : (pixels ?? view * 0.8);
  pane.scrollBy({ left: across * length, top: down * length, behavior: "instant" });
  return { position: place(), end: whole - view, moved: place() !== before };
}
