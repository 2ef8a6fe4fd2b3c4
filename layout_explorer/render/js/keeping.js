// What each cell's explorer has held, kept in this browser so that it outlasts the kernel.
//
// An entry is [place, link, run, declined]. A place is "notebook:cell:position". Each run of a cell
// has an entry of its own, so that an edit never writes over what is still on offer. `declined`
// lists the places in other notebooks where it is not to be offered again.

const STORAGE_KEY = "layout-explorer:1";
const MOST_KEPT = 80;
const MOST_KEPT_CHARACTERS = 2_500_000; // half of what browsers allow a site

function entries() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
  } catch {
    return []; // storage is switched off
  }
}

/** The newest come first, and the oldest make room. */
function store(all) {
  let total = 0;
  const kept = all
    .slice(0, MOST_KEPT)
    .filter(([, link]) => (total += link.length) <= MOST_KEPT_CHARACTERS);
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
  } catch {
    // The offer to bring a view back is a convenience, and the explorer works without it.
  }
}

// A cell keeps its id when its notebook is renamed or moved. But `cell-2` is in many notebooks.
const cellOf = (place) =>
  /:cell-?\d+:\d+$/.test(place) ? place : place.split(":").slice(-2).join(":");

/** The settings of one explorer on the page. `link` is what it opens with. */
export class Keeper {
  constructor(place, link) {
    this.place = place;
    // After a reload with the kernel alive, the same run goes on.
    const same = entries().find(([where, kept]) => where === place && kept === link);
    this.run = same?.[2] ?? Math.random();
  }

  /** The links of other runs, the newest first. */
  earlier(link) {
    const isOffered = ([where, , run, declined]) =>
      cellOf(where) === cellOf(this.place) && run !== this.run && !declined?.includes(this.place);
    return [
      ...new Set(
        entries()
          .filter(isOffered)
          .map(([, kept]) => kept),
      ),
    ].filter((kept) => kept !== link);
  }

  /** An empty link, of a view that is too large, leaves nothing of this run. */
  keep(link) {
    const others = entries().filter(([where, , run]) => where !== this.place || run !== this.run);
    store(link ? [[this.place, link, this.run], ...others] : others);
  }

  /** Another notebook's entry is only declined, since that notebook may be a copy that still wants it. */
  forget(links) {
    store(
      entries().flatMap((entry) => {
        const [where, link, run, declined = []] = entry;
        if (cellOf(where) !== cellOf(this.place) || run === this.run || !links.includes(link))
          return [entry];
        return where === this.place ? [] : [[where, link, run, [...declined, this.place]]];
      }),
    );
  }
}
