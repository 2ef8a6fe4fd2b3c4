// Each course keeps its notebooks under its own address. Answers that were saved under the one
// name that all courses of a host once had are copied over, at a course's first visit.

const SHARED_NAME = "layout-explorer-course";
const ownName = (course) => `JupyterLite Storage - ${course}`; // JupyterLite's default

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", (event) => {
      event.preventDefault();
      reject(request.error);
    });
  });

/** Null if there is none. Opening one would create it, so that is cut short. */
function existing(name) {
  const request = indexedDB.open(name);
  request.addEventListener("upgradeneeded", () => request.transaction.abort());
  return settled(request).catch(() => null);
}

function contentsOf(database) {
  return Promise.all(
    [...database.objectStoreNames].map(async (name) => {
      const store = database.transaction(name).objectStore(name);
      const [keys, values] = await Promise.all([
        settled(store.getAllKeys()),
        settled(store.getAll()),
      ]);
      return { name, keys, values };
    }),
  );
}

/** The copy is made while the database is created, and so happens once, and wholly or not at all. */
async function create(name, version, stores) {
  const request = indexedDB.open(name, version);
  request.addEventListener("upgradeneeded", () => {
    for (const { name, keys, values } of stores) {
      const store = request.result.createObjectStore(name);
      keys.forEach((key, place) => store.put(values[place], key));
    }
  });
  (await settled(request)).close();
}

export async function adoptSharedStorage(course) {
  const own = await existing(ownName(course));
  own?.close();
  const shared = own ? null : await existing(SHARED_NAME);
  if (!shared) return;
  const stores = await contentsOf(shared);
  shared.close();
  await create(ownName(course), shared.version, stores);
}
