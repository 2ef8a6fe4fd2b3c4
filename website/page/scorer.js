// The order of the manual's search results. The generated lists have every word, so they come last.
const LISTS = /^(docs\/(api|json|findings|measurements|architecture)|CHANGELOG)$/;
const LISTS_HANDICAP = 100;

globalThis.Scorer = {
  score: ([page, , , , score]) => score - (LISTS.test(page) ? LISTS_HANDICAP : 0),
  // Sphinx needs these too, and they are its own.
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: { 0: 15, 1: 5, 2: -5 },
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
};
