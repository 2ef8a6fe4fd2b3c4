// Only HTTPS and localhost have locks. Elsewhere, nothing waits.

/** Run `task` once no other tab holds `name`, which is a file's path or a tab's id. */
export const inTurn = (name, task) =>
  navigator.locks?.request(`layout-explorer:${name}`, task) ?? task();

export const holdWhileOpen = (name) => void inTurn(name, () => new Promise(() => {}));
