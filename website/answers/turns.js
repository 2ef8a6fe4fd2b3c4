/** Run `task` while no other tab reads and writes that file. Only HTTPS and localhost have locks. */
export const inTurn = (path, task) => navigator.locks?.request(`layout-explorer:${path}`, task) ?? task();
