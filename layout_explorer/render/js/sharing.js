// The ways to keep a view: the page's address, what a cell held before, copied text, and files.
import { button, copyText, element } from "./dom.js";
import { Keeper } from "./keeping.js";
import { snapshot } from "./snapshot.js";

const OPENING_STATE = '{"version": 1}';
const HOLDS_STATE = /state[=%]/; // mail and chat programs turn its `=` into %3D
const OLDER = ["The ones before", "The ones before those"];
const NO_LINK =
  "This view is too large to be kept in a link, or after a restart. Use Copy as code.";

function saveFile(name, bytes) {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

export class Sharing {
  constructor(channel, isApp) {
    Object.assign(this, {
      channel,
      isApp,
      offer: element("div", "lx-banner"),
      said: element("div", "lx-banner"),
    });
    this.said.setAttribute("role", "status");
  }

  /** `place` names its cell, if it is in one. */
  start(place, signal) {
    if (!this.isApp)
      return place && this.offerKept((this.keeper = new Keeper(place, this.now.link)));
    // Not `location`, which a late reply may have written over since the change.
    window.addEventListener("hashchange", ({ newURL }) => this.openAddress(new URL(newURL).hash), {
      signal,
    });
    if (HOLDS_STATE.test(location.hash)) this.openAddress(location.hash);
  }

  /** An address with no state, as after Back, is the opening view. */
  openAddress(hash) {
    this.channel.ask("restore", HOLDS_STATE.test(hash) ? hash : OPENING_STATE);
  }

  follow(now) {
    const before = this.now;
    this.now = now;
    if (!before || before === now) return;
    if (now.link !== this.copiedAt) this.said.replaceChildren(); // its news may come after the copy
    if (this.isApp) history.replaceState(null, "", `#${now.link}`);
    else if (now.canUndo || now.canRedo) this.keeper?.keep(now.link);
    if (!now.link) this.say(NO_LINK);
  }

  offerKept(keeper) {
    const links = keeper.earlier(this.now.link);
    if (!links.length) return;
    const choice = (text, action) =>
      button("lx-button", text, "", () => {
        this.offer.replaceChildren();
        action();
      });
    const bringBack = (link) => () => {
      keeper.keep(link);
      keeper.forget([link]);
      this.channel.ask("restore", link);
    };
    const older = links
      .slice(1, 1 + OLDER.length)
      .map((link, n) => choice(OLDER[n], bringBack(link)));
    this.offer.append(
      "This cell held other settings before it was run again.",
      choice("Bring them back", bringBack(links[0])),
      ...older,
      choice("Forget them", () => keeper.forget(links)),
    );
  }

  say(...content) {
    this.said.replaceChildren(
      ...content,
      button("lx-button", "Close", "", () => this.said.replaceChildren()),
    );
  }

  /** It comes from Python, since the last edit may still be on its way there. */
  copy(request) {
    const onReply = async ({ link, text }) => {
      this.copiedAt = link;
      if (!text && !link) return this.say(NO_LINK);
      text ??= `${location.href.split("#")[0]}#${link}`;
      // The text is shown too, since a browser may keep its clipboard closed.
      this.say(
        (await copyText(text)) ? "Copied." : "Select this, and copy it.",
        element("code", "lx-copied", text),
      );
    };
    this.channel.ask(request, null, { onReply });
  }

  download(format, view) {
    const onReply = async ({ refusal, name, copyTheScreen }, buffers) => {
      if (refusal) this.say(refusal);
      else saveFile(name, copyTheScreen ? await snapshot(view) : buffers[0]);
    };
    this.channel.ask("export", format, { onReply, patience: 30000 });
  }
}
