// Selectors, which `page/selector.rs` has taken apart into steps.

import { Refusal, isVisible, isWithin, queryAll, tidy } from "./dom.js";
import { UNSEEN, nameOf, ourRole, roleOf } from "./meaning.js";
import { describe } from "./tree.js";

const isButtonInput = (element) => element.matches("input:is([type=button], [type=submit])");

function textOf(element, known) {
  if (!known.has(element)) {
    let text = isButtonInput(element) ? element.value : "";
    if (!UNSEEN.has(element.localName) && element.localName !== "textarea") {
      for (const child of element.childNodes) {
        if (child.nodeType === Node.TEXT_NODE) text += child.data;
        else if (child.nodeType === Node.ELEMENT_NODE) text += textOf(child, known);
      }
    }
    known.set(element, text);
  }
  return known.get(element);
}

/** Those whose text is `wanted` if one that shows is; failing that, those that hold it in any case. */
function best(elements, text, wanted, exact) {
  const whole = elements.filter((element) => text(element) === wanted);
  if (exact || whole.some(isVisible)) return whole;
  const lower = wanted.toLowerCase();
  return elements.filter((element) => text(element).toLowerCase().includes(lower));
}

function byText(scope, { text, exact }) {
  const known = new Map();
  const all = queryAll(scope, scope === document ? ":not(head *)" : "*");
  if (scope !== document) all.push(scope);
  const found = best(all, (element) => tidy(textOf(element, known)), tidy(text), exact);
  const parents = new Set(found.map((element) => element.parentElement));
  return found.filter((element) => !parents.has(element));
}

function byXPath(scope, { path }) {
  const relative = scope !== document && path.startsWith("/") ? `.${path}` : path;
  const found = document.evaluate(relative, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  return Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index))
    .map((node) => (node.nodeType === Node.TEXT_NODE ? node.parentElement : node))
    .filter((node) => node.nodeType === Node.ELEMENT_NODE);
}

function byRole(scope, { role, name }) {
  const all = queryAll(scope, "*").filter((element) => roleOf(element) === ourRole(role));
  return name === null ? all : best(all, (e) => nameOf(e, roleOf(e)), tidy(name), false);
}

const SEARCHES = {
  css: (scope, { css }) => queryAll(scope, css),
  text: byText,
  xpath: byXPath,
  role: byRole,
};

function apply(elements, step) {
  if (step.kind === "nth") return [elements.at(step.index)].filter(Boolean);
  if (step.kind === "visible") return elements.filter(isVisible);
  if (step.kind === "has_text") {
    const [known, wanted] = [new Map(), tidy(step.text).toLowerCase()];
    return elements.filter((element) => tidy(textOf(element, known)).toLowerCase().includes(wanted));
  }
  try {
    return [...new Set(elements.flatMap((scope) => SEARCHES[step.kind](scope, step)))];
  } catch (error) {
    if (!(error instanceof DOMException || error instanceof TypeError)) throw error;
    throw new Refusal("invalid", "it is not valid as CSS or XPath", [step.css ?? step.path]);
  }
}

export const matching = (steps, scope) => steps.reduce(apply, [scope ?? document]);

/** The matches that show, or all if none does: how many they are, and the first rows. */
export function find(steps, scope) {
  const all = matching(steps, scope);
  const shown = all.filter(isVisible);
  let found = shown.length ? shown : all;
  // While a modal dialog is open, nothing outside it can be meant.
  const modal = found.length > 1 && document.querySelector("dialog:modal");
  const inside = modal ? found.filter((element) => isWithin(element, modal)) : [];
  if (inside.length) found = inside;
  const rows = found.slice(0, 10).map(describe);
  return { count: found.length, visible: shown.length > 0, rows };
}
