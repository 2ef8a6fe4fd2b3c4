// Requests go to Python one at a time. Of the edits to one control that are waiting, the last wins.

const QUICK_REPLY_MS = 400;
const PATIENCE_MS = 4000;

export class Channel {
  /** `onState` hears "idle", "asked", "busy" or "silent". */
  constructor(model, onState) {
    Object.assign(this, { model, onState, name: Math.random().toString(36).slice(2), count: 0 });
    Object.assign(this, { waiting: [], sent: null, replies: new Map(), timers: [] });
  }

  /** `control` is the one that asks. `onReply` hears Python's answer, if it has one. */
  ask(request, value, { buffers, control, onReply, patience = PATIENCE_MS } = {}) {
    const last = this.waiting.at(-1);
    if (control?.isContinuous && last?.control === control) this.waiting.pop();
    const id = `${this.name}:${++this.count}`;
    if (onReply) this.replies.set(id, onReply);
    this.waiting.push({ message: { request, value, id }, buffers, control, patience });
    if (!this.sent || this.isSilent) this.sendNext();
  }

  /** Whether Python has yet to hear from this control, so that its news of it is out of date. */
  awaits(control) {
    return [this.sent, ...this.waiting].some((each) => each?.control === control);
  }

  sendNext() {
    this.sent = this.waiting.shift() ?? null;
    if (this.isSilent && this.sent) return this.post();
    this.close();
    this.become(this.sent ? "asked" : "idle");
    if (!this.sent) return;
    const after = (delay, state) => setTimeout(() => this.become(state), delay);
    this.timers = [after(QUICK_REPLY_MS, "busy"), after(this.sent.patience, "silent")];
    this.post();
  }

  post() {
    try {
      this.model.send(this.sent.message, undefined, this.sent.buffers);
    } catch {
      this.close();
      this.become("silent"); // its comm has been closed
    }
  }

  become(state) {
    this.isSilent = state === "silent";
    this.onState(state);
    // The request may have been lost, and must not hold up the others.
    while (this.isSilent && this.waiting.length) this.sendNext();
  }

  acknowledge(id) {
    if (id !== this.sent?.message.id) return;
    this.isSilent = false;
    this.sendNext();
  }

  hear(reply, buffers) {
    this.replies.get(reply?.id)?.(reply, buffers);
    this.replies.delete(reply?.id);
  }

  close() {
    this.timers.forEach(clearTimeout);
  }
}
