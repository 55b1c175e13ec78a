// Element numbers, the tree as it is drawn (through shadow roots and slots), and waiting.

/** A failure that the server words for the model. `about` is the page's own text, which it quotes. */
export class Refusal extends Error {
  constructor(kind, why, about = []) {
    super(why);
    this.kind = kind;
    this.about = about;
  }
}

const numbers = new WeakMap();
const elements = new Map();
const collected = new FinalizationRegistry((number) => elements.delete(number));
let lastNumber = 0;

export function numberOf(element) {
  let number = numbers.get(element);
  if (number === undefined) {
    number = ++lastNumber;
    numbers.set(element, number);
    elements.set(number, new WeakRef(element));
    collected.register(element, number);
  }
  return number;
}

export function live(number) {
  const element = elements.get(number)?.deref();
  if (!element?.isConnected) throw new Refusal("gone", "it is no longer in the page");
  return element;
}

/** What we added to the page, which no reader may report. */
export const ours = new WeakSet();

/** Closed shadow roots by their hosts; null for a host that was found to have none. */
export const closedRoots = new WeakMap();

export const shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

export function childrenOf(element) {
  const shadow = shadowOf(element);
  if (shadow) return shadow.childNodes;
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  return assigned.length ? assigned : element.childNodes;
}

export const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;

/** `node` or its nearest ancestor for which `test` holds. */
export function nearest(node, test) {
  while (node && !test(node)) node = parentOf(node);
  return node;
}

export const isWithin = (node, ancestor) => Boolean(nearest(node, (other) => other === ancestor));

/** `scope` and every shadow root below it. */
export function rootsOf(scope) {
  const roots = [scope];
  const own = scope.nodeType === Node.ELEMENT_NODE && shadowOf(scope);
  if (own) roots.push(own);
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    while (walker.nextNode()) {
      const shadow = shadowOf(walker.currentNode);
      if (shadow) roots.push(shadow);
    }
  }
  return roots;
}

export const queryAll = (scope, css) =>
  rootsOf(scope)
    .flatMap((root) => [...root.querySelectorAll(css)])
    .filter((element) => !ours.has(element));

export function focused() {
  let element = document.activeElement;
  while (element && shadowOf(element)?.activeElement) element = shadowOf(element).activeElement;
  return element;
}

export function isVisible(element) {
  if (!element.checkVisibility({ visibilityProperty: true })) {
    const boxless = getComputedStyle(element).display === "contents";
    return boxless && [...element.children].some(isVisible);
  }
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0;
}

export const tidy = (text) => text.replace(/\s+/g, " ").trim();

/** The next frame. A tab that draws none must not stall its caller. */
export const nextFrame = () =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, 100);
    requestAnimationFrame(() => resolve(clearTimeout(timer)));
  });

function observe(onChange) {
  const observer = new MutationObserver(onChange);
  const all = { subtree: true, childList: true, attributes: true, characterData: true };
  for (const root of rootsOf(document)) observer.observe(root, all);
  return observer;
}

/** Waits for a change, or for `most` ms: layout and other frames change without a mutation. */
export async function changed(most) {
  let observer;
  await new Promise((resolve) => {
    observer = observe(() => setTimeout(resolve, 10));
    setTimeout(resolve, most);
  });
  observer.disconnect();
}

/** Waits until nothing has changed for `calm` ms. False if `most` ms passed first. */
export async function quiet(calm, most) {
  let observer;
  const settled = await new Promise((resolve) => {
    let timer = setTimeout(resolve, calm, true);
    observer = observe((records) => {
      // Scripted animations write to `style` for as long as the page is open.
      if (records.every((record) => record.attributeName === "style")) return;
      clearTimeout(timer);
      timer = setTimeout(resolve, calm, true);
    });
    setTimeout(resolve, most, false);
  });
  observer.disconnect();
  return settled;
}
