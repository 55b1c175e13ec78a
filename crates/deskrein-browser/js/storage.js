// What the page's origin has stored.

const MOST_CHARACTERS = 4000;
const MOST_RECORDS = 20;

const cut = (text) =>
  text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}… (${text.length} characters)` : text;

const pairs = (store) =>
  Object.fromEntries(
    Array.from({ length: store.length }, (_, index) => store.key(index))
      .sort()
      .map((key) => [key, cut(store.getItem(key))]),
  );

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
    // An upgrade that another tab is holding up would keep us waiting for good.
    setTimeout(() => reject(new Error("the database is busy")), 3000);
  });

function readable(_, value) {
  if (typeof value === "bigint") return String(value);
  if (value instanceof Map || value instanceof Set) return [...value];
  const bytes = value instanceof Blob ? value.size : value?.byteLength;
  return bytes === undefined ? value : `[${value.constructor.name}, ${bytes} bytes]`;
}

function record(value) {
  try {
    const text = JSON.stringify(value, readable) ?? "null";
    return text.length > MOST_CHARACTERS ? cut(text) : JSON.parse(text);
  } catch {
    return "[a value that holds itself]";
  }
}

async function database({ name, version }) {
  const opened = await outcome(indexedDB.open(name));
  const read = async (storeName) => {
    const store = opened.transaction(storeName).objectStore(storeName);
    const asked = [store.count(), store.getAllKeys(null, MOST_RECORDS), store.getAll(null, MOST_RECORDS)];
    const [count, keys, values] = await Promise.all(asked.map(outcome));
    const records = keys.map((key, index) => ({ key: record(key), value: record(values[index]) }));
    return { name: storeName, key_path: store.keyPath, count, records };
  };
  try {
    return { name, version, stores: await Promise.all([...opened.objectStoreNames].map(read)) };
  } finally {
    opened.close();
  }
}

async function cache(name) {
  const requests = await (await caches.open(name)).keys();
  return { name, count: requests.length, urls: requests.slice(0, MOST_RECORDS).map(({ url }) => url) };
}

function worker({ scope, active, waiting, installing }) {
  const newest = active ?? waiting ?? installing;
  return { scope, script_url: newest?.scriptURL, state: newest?.state, update_waiting: Boolean(active && waiting) };
}

// The last two exist in secure contexts only.
const KINDS = {
  local_storage: () => pairs(localStorage),
  session_storage: () => pairs(sessionStorage),
  indexeddb: async () => Promise.all((await indexedDB.databases()).map(database)),
  cache_storage: async () => Promise.all(((await globalThis.caches?.keys()) ?? []).map(cache)),
  service_workers: async () => ((await navigator.serviceWorker?.getRegistrations()) ?? []).map(worker),
};

export async function stored(kind) {
  try {
    return await KINDS[kind]();
  } catch (error) {
    return { error: error.message };
  }
}
