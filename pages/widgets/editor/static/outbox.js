// Edits on their way to the server, one at a time and in order.
//
// Each stays in localStorage until the server has it, so it outlives a reload and a closed tab. An edit holds
// offsets, ids and values, never the report's words. A new tab sends whatever it finds there, even what
// another tab is still sending, because the server applies an operation only once.

import { Refusal } from "./server.js";

/** @typedef {{edit: Edit, refusal: Refusal}} Refused */
/** @typedef {{saved: (edit: Edit, reply: Replies["save"]) => void, refused: (edit: Edit) => void}} Watcher */

/** Fires "change" when an edit is added, saved, refused or dismissed. */
export class Outbox extends EventTarget {
  /** @type {Edit[]} */
  pending = [];
  /** Kept, in storage too, until the user says what becomes of them. @type {Refused[]} */
  refused = [];
  /** @type {Watcher | null} */
  watcher = null;
  /** Whether the browser has failed to store an edit. */
  forgetful = false;
  #prefix;
  #clock;

  /** @param {import("./server.js").Server} server */
  constructor(server) {
    super();
    this.server = server;
    this.#prefix = `kbert:${server.project}:edit:`;
    this.#store((storage) => {
      const names = Object.keys(storage).filter((name) => name.startsWith(this.#prefix));
      this.pending = names.sort().flatMap((name) => JSON.parse(storage.getItem(name) ?? "[]"));
    });
    this.#clock = parseInt(this.pending.at(-1)?.operation ?? "0");
    addEventListener("beforeunload", (event) => this.pending.length && event.preventDefault());
    this.#send();
  }

  /** Gives the edit's operation id. These sort by age. @param {Omit<Edit, "operation">} change */
  add(change) {
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const edit = { ...change, operation: `${this.#clock}-${crypto.randomUUID()}` };
    this.#store((storage) => storage.setItem(this.#prefix + edit.operation, JSON.stringify(edit)));
    if (this.pending.push(edit) === 1) this.#send();
    this.#changed();
    return edit.operation;
  }

  /** @param {Refused[]} settled */
  dismiss(settled) {
    for (const { edit } of settled) this.#forget(edit);
    this.refused = this.refused.filter((item) => !settled.includes(item));
    this.#changed();
  }

  /** Waits until the server has answered every edit that matters. @param {(edit: Edit) => boolean} matters */
  async drained(matters) {
    while (this.pending.some(matters)) {
      await new Promise((resume) => this.addEventListener("change", resume, { once: true }));
    }
  }

  async #send() {
    while (this.pending.length) {
      const edit = this.pending[0];
      const reply = await this.server.ask("save", edit).catch((/** @type {Refusal} */ refusal) => refusal);
      this.pending.shift();
      if (reply instanceof Refusal) {
        this.refused.push({ edit, refusal: reply });
        queueMicrotask(() => this.watcher?.refused(edit));
      } else {
        this.#forget(edit);
        queueMicrotask(() => this.watcher?.saved(edit, reply));
      }
      this.#changed();
    }
  }

  /** @param {Edit} edit */
  #forget(edit) {
    this.#store((storage) => storage.removeItem(this.#prefix + edit.operation));
  }

  /** Storage may be full or forbidden. Saving goes on without it. @param {(storage: Storage) => void} use */
  #store(use) {
    try {
      use(localStorage);
    } catch {
      this.forgetful = true;
    }
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
