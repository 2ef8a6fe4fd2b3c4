// All that a widget of ours brings with it. The code that draws it came once, with the carrier.

const CARRIER_PATIENCE_MS = 3000;

/** For a host that never runs a widget which is not displayed. */
function askForEdition(model, edition) {
  if (!edition.deliver) return;
  model.on("msg:custom", async (message, buffers) => {
    if (!message?.edition || !edition.deliver) return;
    const module = await import(
      URL.createObjectURL(new Blob([buffers[0]], { type: "text/javascript" }))
    );
    module.deliver(message.edition, buffers[1], message.styles);
  });
  model.send({ request: "edition" });
}

async function render(context) {
  const { model } = context;
  const editions = (globalThis.layoutExplorerEditions ??= {});
  const edition = (editions[model.get("edition")] ??= {});
  edition.render ??= new Promise((resolve) => (edition.deliver = resolve));
  if (edition.deliver) {
    const ask = () => askForEdition(model, edition);
    // Some hosts build a widget only on demand.
    const building = Promise.resolve().then(() =>
      model.widget_manager.get_model(model.get("carrier")),
    );
    building.then(() => setTimeout(ask, CARRIER_PATIENCE_MS), ask);
  }
  return (await edition.render)(context);
}

export default { render };
