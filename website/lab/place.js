// Which lesson is shown. No tabs are kept between visits, so an address opens its own lesson alone.

const TOUR = "00_tour.ipynb";
const PHONE = "(width < 760px)";
const keyFor = (course) => `layout-explorer:last-lesson:${course}`;

function showInAddress(path) {
  const address = new URL(location);
  address.searchParams.set("path", path);
  history.replaceState(history.state, "", address);
}

/** Before JupyterLite reads the address. */
export function chooseLesson(course) {
  if (!new URL(location).searchParams.has("path"))
    showInAddress(localStorage.getItem(keyFor(course)) ?? TOUR);
}

export function followLesson(app, course) {
  app.shell.currentChanged.connect(async (_, { newValue }) => {
    const context = newValue?.context;
    if (!context) return;
    await Promise.all([context.ready, app.restored]);
    if (app.shell.currentWidget !== newValue) return;
    showInAddress(context.path);
    localStorage.setItem(keyFor(course), context.path);
    if (matchMedia(PHONE).matches) makeRoom(app.shell);
  });
}

function makeRoom(shell) {
  shell.collapseLeft();
  if (shell.isSideTabBarVisible("right")) shell.toggleSideTabBarVisibility("right");
}
