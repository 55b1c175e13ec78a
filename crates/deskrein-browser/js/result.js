// Finishes a script of the caller's, in the page's own world. `this` is what the script gave: a
// function is called, a promise awaited, and the outcome becomes JSON whatever it holds.

export async function result(argument) {
  const outcome = await (typeof this === "function" ? this(argument) : this);
  let budget = 200000;
  const plain = (value, parents) => {
    if (typeof value === "bigint" || typeof value === "symbol") return String(value);
    if (typeof value === "number" && !Number.isFinite(value)) return String(value);
    if (typeof value === "function") return `[function ${value.name}]`;
    if (typeof value !== "object" || value === null) return value ?? null;
    if (parents.includes(value)) return "[circular]";
    if (parents.length > 40 || --budget < 0) return "[too deep]";
    if (value === globalThis) return "[window]";
    if (value instanceof Element) return `<${value.localName}${value.id ? `#${value.id}` : ""}>`;
    if (value instanceof Node) return value.nodeValue ?? value.nodeName;
    if (value instanceof Error || value instanceof RegExp) return String(value);
    const inner = (item) => plain(item, [...parents, value]);
    if (typeof value.toJSON === "function") return inner(value.toJSON());
    if (typeof value[Symbol.iterator] === "function") {
      const items = [];
      for (const item of value) if (items.push(inner(item)) >= 100000) break;
      return items;
    }
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
  };
  return JSON.stringify(plain(outcome, []));
}
