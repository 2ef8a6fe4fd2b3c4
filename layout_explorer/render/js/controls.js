// A panel's controls, as `widgets/form.py` describes them. Each is built once, and then kept up to date.
import { button, element, setChildren } from "./dom.js";

const MOST_UPLOAD_BYTES = 10_000_000; // Jupyter's server drops a connection that carries over 10 MiB at once
const PLAY_MS = 700;

function input(type, attributes = {}) {
  return Object.assign(
    element("input"),
    { type, spellcheck: false, autocomplete: "off" },
    attributes,
  );
}

/** `form` gives it `edit`, `upload`, `awaits` and `typed`. */
export class Control {
  constructor(spec, form) {
    Object.assign(this, { spec, form });
    this.root = this.build(spec);
    this.root.classList.add(`lx-${spec.size}`);
    this.root.dataset.key = spec.key;
  }

  field(...boxes) {
    this.box ??= boxes[0];
    this.box.id = `lx-${Math.random().toString(36).slice(2)}`;
    const label = Object.assign(element("label", "", this.spec.label), { htmlFor: this.box.id });
    return element("div", "lx-field", label, ...boxes);
  }

  edit(value) {
    this.form.edit(this, value);
  }

  update(spec) {
    this.spec = spec;
    this.root.dataset.blame = spec.blame;
    this.box.disabled = spec.disabled;
    this.box.ariaInvalid = spec.blame === "invalid" || null;
    if (!this.form.awaits(this)) this.show(spec);
  }
}

/** One line of text, which takes effect at Enter or when it is left. Until then no reply writes over it. */
class Line {
  constructor(control) {
    this.input = input("text");
    this.applied = "";
    const apply = () => {
      if (this.isEdited) control.edit((this.applied = this.input.value));
      else if (!control.form.awaits(control)) control.show(control.spec);
      control.form.typed(false);
    };
    this.input.addEventListener("input", () => control.form.typed(this.isEdited));
    this.input.addEventListener("blur", apply);
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.input.value = this.applied;
      if (event.key === "Enter" && !this.isEdited) control.form.again();
      if (event.key === "Enter" || event.key === "Escape") apply();
    });
  }

  get isEdited() {
    return this.input.value !== this.applied;
  }

  write(text) {
    const { input } = this;
    if (this.isEdited || text === input.value) return;
    const wasSelected =
      input.matches(":focus") && input.selectionEnd - input.selectionStart === input.value.length;
    input.value = text;
    this.applied = input.value;
    if (wasSelected) input.select();
  }
}

class TextBox extends Control {
  build() {
    this.line = new Line(this);
    return this.field(this.line.input);
  }

  show({ value, hint }) {
    this.box.placeholder = hint;
    this.line.write(value);
  }
}

class AreaBox extends Control {
  isContinuous = true;

  build() {
    const area = Object.assign(element("textarea"), { spellcheck: false, wrap: "off" });
    area.addEventListener("input", () => {
      if (area.value === this.text) return; // text that is inserted may tell of each of its lines
      this.text = area.value;
      this.fit();
      this.edit(this.text);
    });
    return this.field(area);
  }

  fit() {
    this.box.rows = Math.min(
      this.box.value.split("\n", this.spec.mostRows).length,
      this.spec.mostRows,
    );
  }

  show({ value, hint }) {
    this.box.placeholder = hint;
    if (this.box.value !== value.replace(/\r\n?/g, "\n")) this.box.value = value;
    this.text = this.box.value;
    this.fit();
  }
}

class MenuBox extends Control {
  isContinuous = true;

  build() {
    const select = element("select");
    select.addEventListener("change", () => this.edit(select.value));
    return this.field(select);
  }

  show({ value, options }) {
    if (String(options) !== this.listed)
      this.box.replaceChildren(...options.map((label) => new Option(label, label)));
    this.listed = String(options);
    this.box.value = this.box.title = value;
  }
}

/** A slider, with its number in a box that takes any other. */
class SliderBox extends Control {
  isContinuous = true;

  build({ label }) {
    this.line = new Line(this);
    Object.assign(this.line.input, {
      inputMode: "numeric",
      ariaLabel: `${label}, as a number`,
      className: "lx-readout",
    });
    const slider = input("range", { min: 0 });
    slider.addEventListener("input", () => {
      const value = this.valueAt(slider.valueAsNumber);
      this.line.write(String(value));
      this.edit(value);
    });
    return this.field(slider, this.line.input);
  }

  valueAt(place) {
    return this.stops[place];
  }

  show({ value, stops }) {
    this.stops = stops;
    this.place(stops.indexOf(value), stops.length, value);
  }

  place(place, count, value) {
    Object.assign(this.box, { max: count - 1, ariaValueText: value });
    this.box.value = place;
    this.line.write(String(value));
  }
}

class StepperBox extends SliderBox {
  build(spec) {
    const root = super.build(spec);
    this.player = button("lx-button lx-icon lx-play", "", "", () => this.play(!this.timer));
    root.append(this.player);
    this.play(false);
    return root;
  }

  valueAt(place) {
    return place;
  }

  play(isPlaying) {
    clearInterval(this.timer);
    this.timer = isPlaying ? setInterval(() => this.step(), PLAY_MS) : null;
    this.player.title =
      this.player.ariaLabel = `${isPlaying ? "Pause" : "Play"}: ${this.spec.label}`;
    this.player.ariaPressed = isPlaying;
  }

  step() {
    const { value, count } = this.spec;
    if (!this.root.isConnected || count < 2) this.play(false);
    else if (!this.form.awaits(this)) this.edit((value + 1) % count);
  }

  show({ value, count }) {
    this.place(value, count, value);
    this.player.disabled = count < 2;
  }
}

class CheckBox extends Control {
  build() {
    const box = input("checkbox");
    box.addEventListener("change", () => this.edit(box.checked));
    const root = this.field(box);
    root.prepend(box);
    return root;
  }

  show({ value }) {
    this.box.checked = value;
  }
}

class PushButton extends Control {
  build() {
    return (this.box = button("lx-button", "", "", () => this.press()));
  }

  press() {
    this.edit(null);
  }

  show({ label }) {
    if (this.box.textContent !== label) this.box.textContent = label;
  }
}

class ToggleButton extends PushButton {
  press() {
    this.box.ariaPressed = this.box.ariaPressed !== "true";
    this.edit(this.box.ariaPressed === "true");
  }

  show(spec) {
    super.show(spec);
    this.box.ariaPressed = Boolean(spec.value);
  }
}

class UploadButton extends PushButton {
  press() {
    const chooser = input("file");
    chooser.addEventListener("change", async () => {
      const [file] = chooser.files;
      this.form.upload(
        this.spec.key.replace("upload.", ""),
        file.size > MOST_UPLOAD_BYTES ? null : await file.arrayBuffer(),
      );
    });
    chooser.click();
  }
}

const KINDS = {
  Text: TextBox,
  Area: AreaBox,
  Menu: MenuBox,
  Slider: SliderBox,
  Stepper: StepperBox,
  Check: CheckBox,
  Button: PushButton,
  Toggle: ToggleButton,
  Upload: UploadButton,
};

export class FormView {
  /** `places` has the element for each place of a row, and `kinds` any further kinds of control. */
  constructor(places, actions, kinds = {}) {
    Object.assign(this, {
      places,
      actions,
      kinds: { ...KINDS, ...kinds },
      controls: new Map(),
      rows: new Map(),
    });
  }

  show({ panel, rows }) {
    const placed = new Map(Object.keys(this.places).map((place) => [place, []]));
    rows.forEach(({ place, controls }, number) => {
      if (!controls.length) return;
      const row = this.kept(this.rows, `${panel} ${number}`, () => element("div", "lx-controls"));
      setChildren(
        row,
        controls.map((spec) => this.control(panel, spec).root),
      );
      placed.get(place).push(row);
    });
    for (const [place, own] of placed) setChildren(this.places[place], own);
  }

  control(panel, spec) {
    const control = this.kept(
      this.controls,
      `${panel} ${spec.key} ${spec.kind}`,
      () => new this.kinds[spec.kind](spec, this.actions(panel)),
    );
    control.update(spec);
    return control;
  }

  shownOfKind(kind) {
    return [...this.controls.values()].find(
      (control) => control instanceof kind && control.root.parentElement?.parentElement,
    );
  }

  kept(map, key, make) {
    if (!map.has(key)) map.set(key, make());
    return map.get(key);
  }
}
