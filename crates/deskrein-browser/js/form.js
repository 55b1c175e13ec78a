// Fields: getting them ready for input, setting those that take none, and reading them back.

import { checkUsable, disarm, reveal, stopUnless } from "./aim.js";
import { Refusal, focused, isWithin, live, nearest, numberOf, tidy } from "./dom.js";
import { PICKED, checkOf, isDisabled, isEditable, isEditingHost, isSecret } from "./meaning.js";

/** The control that an element stands for: a label's, or an option's list. */
function controlOf(number) {
  const element = live(number);
  if (element.matches("input, select, textarea") || element.isContentEditable) return element;
  return element.closest("select") ?? element.closest("label")?.control ?? element;
}

/** The page's own listeners hear these. React's too: its tracker sees no setter of our world. */
function announce(element) {
  element.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  element.dispatchEvent(new Event("change", { bubbles: true }));
}

const FORMATS = {
  color: "#ff8800",
  date: "2030-12-31",
  "datetime-local": "2030-12-31T23:59",
  month: "2030-12",
  number: "12.5",
  range: "a number on one of its steps",
  time: "23:59",
  week: "2030-W52",
};

/** `text` as the input would hold it. */
function checkFits(input, text) {
  if (Object.hasOwn(FORMATS, input.type) && input.localName === "input") {
    const trial = input.cloneNode();
    trial.value = text.trim();
    const same = input.type === "range" ? Number(trial.value) === Number(text) : trial.value !== "";
    if (input.type === "color" ? trial.value !== text.trim().toLowerCase() : text !== "" && !same) {
      throw new Refusal("invalid", `it is a ${input.type} field, which takes ${FORMATS[input.type]}`);
    }
    return trial.value;
  }
  if (input.localName === "input" && /[\r\n]/.test(text)) {
    throw new Refusal("invalid", "it takes one line. To submit, use press_key with key=Enter");
  }
  if (input.maxLength >= 0 && text.length > input.maxLength) {
    throw new Refusal("invalid", `it takes at most ${input.maxLength} characters`);
  }
  return text;
}

/** How the field takes `text`: "type", "pick" or "select". Changes nothing. */
export function planFill(number, text) {
  const field = controlOf(number);
  checkUsable(field, true);
  if (field.localName === "select") return { number: numberOf(field), how: "select" };
  const typable = field.matches("textarea, input:not([type=checkbox], [type=radio])");
  if (!field.isContentEditable && !(typable && (field.readOnly || isEditable(field)))) {
    throw new Refusal("unsupported", "it takes no text. Use click, check or upload");
  }
  if (!isEditable(field)) throw new Refusal("wait", "it is read-only");
  const how = field.localName === "input" && PICKED.has(field.type) ? "pick" : "type";
  const fitted = field.isContentEditable ? text : checkFits(field, text);
  return { number: numberOf(field), how, text: fitted, secret: isSecret(field) };
}

const holderOf = (element) => (element.isContentEditable && nearest(element, isEditingHost)) || element;

function focus(number) {
  const element = controlOf(number);
  checkUsable(element, true);
  const holder = nearest(holderOf(element), (other) => other.tabIndex >= 0 || isEditingHost(other));
  (holder ?? element).focus();
  if (element !== document.body && !isWithin(focused(), holder ?? element)) {
    throw new Refusal("wait", "it does not take the focus");
  }
}

/** Focuses the field and selects its text, so that what is typed replaces it and goes nowhere else. */
export function selectText(number) {
  const field = live(number);
  focus(number);
  if (field.isContentEditable) getSelection().selectAllChildren(field);
  else field.select();
  stopUnless("beforeinput keydown", () => isWithin(focused(), holderOf(field)));
}

/** Focuses the element, and has the coming keys stopped if the focus has moved on by then. */
export function focusForKeys(number) {
  focus(number);
  const holder = focused();
  // The keys of a frame are events of its own document.
  if (holder?.matches("iframe, frame")) return void disarm();
  stopUnless("keydown keypress beforeinput keyup", () => focused() === holder);
}

export function pick(number, text) {
  const field = live(number);
  field.focus();
  field.value = text;
  announce(field);
}

/** How the field's text compares with `text`. What it holds is given only if that is no secret. */
export function compare(number, text) {
  const field = live(number);
  const plain = (lines) => (field.isContentEditable ? tidy(lines) : lines.replace(/\r\n?/g, "\n"));
  const [now, wanted] = [plain(field.isContentEditable ? field.innerText : field.value), plain(text)];
  const bare = (formatted) => formatted.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  const secret = isSecret(field);
  const alike = !secret && bare(wanted) !== "" && bare(now) === bare(wanted);
  return { same: now === wanted, alike, now: secret ? null : now.slice(0, 200) };
}

/** The indexes of the options with these values or labels. Changes nothing. */
export function planSelect(number, wanted) {
  const list = controlOf(number);
  if (list.localName !== "select") {
    throw new Refusal("unsupported", "it is no <select>. Click it, then click the option");
  }
  checkUsable(list, true);
  if (wanted.length !== 1 && !list.multiple) throw new Refusal("invalid", "it takes one option");
  const options = [...list.options];
  const indexOf = (text) => {
    const tests = [
      (option) => tidy(option.label) === tidy(text),
      (option) => option.value === text,
      (option) => tidy(option.label).toLowerCase() === tidy(text).toLowerCase(),
    ];
    const found = tests.map((test) => options.filter(test)).find((some) => some.length);
    const labels = options.slice(0, 30).map((option) => option.label);
    if (!found) throw new Refusal("missing", "it has no such option. It has", labels);
    if (new Set(found.map((option) => option.value)).size > 1) {
      const values = found.map((option) => option.value);
      throw new Refusal("ambiguous", "several options have that label. Give one of the values", values);
    }
    if (isDisabled(found[0])) throw new Refusal("wait", "that option is disabled");
    return found[0].index;
  };
  return { number: numberOf(list), indexes: wanted.map(indexOf) };
}

export function select(number, indexes) {
  const list = live(number);
  list.focus();
  for (const option of list.options) option.selected = indexes.includes(option.index);
  announce(list);
}

export function isSelected(number, indexes) {
  return [...live(number).options].every((o) => o.selected === indexes.includes(o.index));
}

export function checkState(number) {
  const control = controlOf(number);
  const box = nearest(control, (other) => checkOf(other) !== null);
  if (!box) throw new Refusal("unsupported", "it is no check box, radio button or switch");
  const radio = box.type === "radio" || box.getAttribute("role") === "radio";
  return { number: numberOf(box), state: checkOf(box), radio };
}

/** The file input that the element is or stands for, if any. */
export function fileInput(number, count) {
  const input = controlOf(number);
  if (!input.matches("input[type=file]")) return null;
  if (isDisabled(input)) throw new Refusal("wait", "it is disabled");
  if (count > 1 && !input.multiple) throw new Refusal("invalid", "it takes one file");
  return numberOf(input);
}

export const fileNames = (number) => [...live(number).files].map((file) => file.name);

export function bringIntoView(number) {
  checkUsable(live(number), false);
  reveal(live(number));
}

/** Scrolls no further than it takes for panes and frames to show the element. */
export function unclip(number) {
  checkUsable(live(number), false);
  live(number).scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
}
