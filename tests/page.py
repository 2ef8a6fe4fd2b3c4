"""The explorer's page, played from Python: it reads what the widget shows, and makes requests."""


def ask(explorer, request, value=None):
    explorer.widget.page.hear({"request": request, "value": value})


def shown_controls(explorer):
    """By key: those on the screen."""
    return {each["key"]: each for row in explorer.widget.form["rows"] for each in row["controls"]}


def controls_of(explorer):
    """Those that are shown once every fold is open."""
    for key in ("fold.formulas", "fold.paste", "fold.more"):
        edit(explorer, key, True)
    return shown_controls(explorer)


def edit(explorer, key, value=None):
    ask(explorer, "edit", [explorer.widget.form["panel"], key, value])


def control(explorer, label):
    return next(each for each in controls_of(explorer).values() if each["label"] == label)


def press(explorer, label):
    edit(explorer, control(explorer, label)["key"])


def change(explorer, **values):
    for label, value in values.items():
        edit(explorer, control(explorer, label.replace("_", " "))["key"], value)


def messages(explorer):
    words = explorer.widget.words
    return words["problem"] + words["notice"]
