// All that a widget of ours brings with it. The code that draws it came once, with the carrier.

async function render(context) {
  const { model } = context;
  const editions = (globalThis.layoutExplorerEditions ??= {});
  const edition = (editions[model.get("edition")] ??= {});
  edition.parts ??= new Promise((resolve) => (edition.deliver = resolve));
  // A host that builds widgets only on demand has not built the carrier yet.
  if (edition.deliver) model.widget_manager?.get_model(model.get("carrier")).catch(() => {});
  const parts = await edition.parts;
  return parts[model.get("part")](context);
}

export default { render };
