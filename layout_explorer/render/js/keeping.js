// What each cell's explorer last held, kept in this browser so that it outlasts the kernel.

const STORAGE_KEY = "layout-explorer:1";
const MOST_KEPT = 40;
const MOST_KEPT_CHARACTERS = 2_500_000; // half of what browsers allow a site

function keptPairs() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
  } catch {
    return []; // storage is switched off
  }
}

export const keptLink = (place) => keptPairs().find(([where]) => where === place)?.[1];

/** The newest come first, and the oldest make room. An empty link forgets the place. */
export function keepLink(place, link) {
  const others = keptPairs().filter(([where]) => where !== place);
  let total = 0;
  const pairs = [...(link ? [[place, link]] : []), ...others]
    .slice(0, MOST_KEPT)
    .filter(([, text]) => (total += text.length) <= MOST_KEPT_CHARACTERS);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(pairs));
  } catch {
    // The offer to bring a view back is a convenience, and the explorer works without it.
  }
}
