// What the server calls. `page/world.rs` joins the modules and runs them in an isolated world of
// each frame, where the page's own scripts can neither see nor change them.

import { aim, arm, checkArrived, disarm, frameBox, scroll, through } from "./aim.js";
import { Refusal, changed, closedRoots, isVisible, live, nextFrame, quiet } from "./dom.js";
import { find } from "./find.js";
import { bringIntoView, checkState, compare, fileInput, fileNames, focusForKeys } from "./form.js";
import { isSelected, pick, planFill, planSelect, select, selectText, unclip } from "./form.js";
import { forget, rowTextOf } from "./meaning.js";
import { boxOf, computed, content, highlight, passwordFields, query, styles } from "./read.js";
import { view } from "./read.js";
import { stored } from "./storage.js";
import { describe, frames, possibleHosts, tree } from "./tree.js";

const scopeOf = (number) => (number ? live(number) : undefined);

const FUNCTIONS = {
  aim,
  arm,
  bringIntoView,
  changed,
  checkArrived,
  checkState,
  compare,
  computed,
  content,
  disarm,
  fileInput,
  fileNames,
  focusForKeys,
  frameBox,
  frames,
  highlight,
  isSelected,
  nextFrame,
  passwordFields,
  pick,
  planFill,
  planSelect,
  possibleHosts,
  quiet,
  scroll,
  select,
  selectText,
  stored,
  styles,
  through,
  tree,
  unclip,
  view,
  address: () => ({ url: location.href, origin: globalThis.origin }),
  box: (number) => boxOf(live(number)),
  describe: (number) => ({ row: describe(live(number)), visible: isVisible(live(number)) }),
  find: (steps, scope) => find(steps, scopeOf(scope)),
  query: (steps, scope, ...rest) => query(steps, scopeOf(scope), ...rest),
  rowText: (number) => rowTextOf(live(number)),
};

export const library = {
  /** One string crosses to the server several times faster than the objects in it. */
  async call(name, values) {
    try {
      forget();
      return JSON.stringify({ value: await FUNCTIONS[name](...values) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return JSON.stringify({ refusal: error.kind, why: error.message, about: error.about });
    }
  },
  element: live,
  adopt: (root) => void closedRoots.set(root.host, root),
};
