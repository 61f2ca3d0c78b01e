// Which reports come in which order, and how many are done. A finished report keeps its place, for going back.

import { firstWhere } from "./text.js";

/** @type {Record<string, Progress[]>} */
export const SHOWN = {
  "To do": ["to do", "draft"],
  Started: ["draft"],
  Skipped: ["skipped"],
  Done: ["done"],
  "All reports": [],
};

export class Queue {
  /** @type {number[]} */
  keys = [];
  /** @type {Partial<Record<Progress, number>>} */
  counts = {};
  shown = "To do";
  split = "";
  search = "";
  /** The report that this tab was on before a reload. @type {number | null} */
  resumed = null;
  #name;

  /** @param {number} task @param {import("./outbox.js").Outbox} outbox */
  constructor(task, outbox) {
    this.task = task;
    this.outbox = outbox;
    this.#name = `kbert:${outbox.server.project}:place:${task}`;
    Object.assign(this, JSON.parse(sessionStorage.getItem(this.#name) ?? "{}"));
  }

  /** Gives the first report from where the user last worked. */
  async load() {
    await this.outbox.drained((edit) => edit.task === this.task);
    const { task, shown, split, search } = this;
    const asked = { task, progress: SHOWN[shown], splits: split ? [split] : [], search };
    const { keys, counts, last } = await this.outbox.server.ask("queue", asked);
    if (shown === this.shown && split === this.split && search === this.search) {
      Object.assign(this, { keys, counts });
    }
    return this.keys.find((key) => key >= (last ?? 0)) ?? this.keys.at(0);
  }

  /** Notes the open report, which a link may have brought in from outside the queue. @param {number | null} key */
  visit(key) {
    const place = firstWhere(this.keys, (other) => other >= (key ?? 0));
    if (key !== null && this.keys[place] !== key) this.keys.splice(place, 0, key);
    // The search is left out, since it may quote a report.
    sessionStorage.setItem(
      this.#name,
      JSON.stringify({ shown: this.shown, split: this.split, resumed: key }),
    );
  }

  /** @param {number} key @param {number} step @returns {number | undefined} */
  beside(key, step) {
    return this.keys[this.keys.indexOf(key) + step];
  }

  /** The report before `key`, itself, and `count` after it. @param {number} key @param {number} count */
  around(key, count) {
    const place = this.keys.indexOf(key);
    return this.keys.slice(Math.max(0, place - 1), place + count + 1);
  }

  /** @param {Progress} from @param {Progress} to */
  recount(from, to) {
    this.counts[from] = (this.counts[from] ?? 0) - 1;
    this.counts[to] = (this.counts[to] ?? 0) + 1;
  }
}
