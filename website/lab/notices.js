// JupyterLab's own notices, which hold 140 characters.

let buttonsMade = 0;

/** `actions` has a function for each button's label. It stays until it is closed. */
export function tell(app, type, message, actions = {}) {
  const buttons = Object.entries(actions).map(([label, execute]) => {
    const commandId = `course:notice-${++buttonsMade}`;
    app.commands.addCommand(commandId, { execute });
    return { label, commandId };
  });
  return app.commands.execute("apputils:notify", {
    message,
    type,
    options: { autoClose: false, actions: buttons },
  });
}
