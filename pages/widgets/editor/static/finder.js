// Finding words and sections in the open report. The words stay from one report to the next.

import { dropdown, el, fill, keycap, searchBox } from "./dom.js";

export class Finder {
  /** @type {Extent[]} */
  hits = [];
  current = 0;
  box = searchBox("Find in report");
  #count = el("span", "count quiet");
  #sections = dropdown("Go to a section", [], (n) => this.#showSection(Number(n)));
  #section = -1;
  element = el("div", "finder", el("label", "field", this.box, this.#count), this.#sections);

  /** @param {Editor} editor */
  constructor(editor) {
    this.editor = editor;
    this.box.oninput = () => this.#search();
    this.box.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step && event.key !== "Enter") return;
      event.preventDefault();
      if (step) return this.#show(this.current + step);
      this.visit(0);
      editor.focus();
    };
  }

  /** @param {Sheet} sheet */
  open({ sections }) {
    this.#section = -1;
    const options = sections.map(({ title }, n) => new Option(title, String(n)));
    fill(this.#sections, [Object.assign(new Option("Go to section", ""), { hidden: true }), ...options]);
    this.#sections.disabled = !sections.length;
    this.#search();
  }

  clear() {
    this.box.value = "";
    this.#search();
  }

  /** Goes to a hit and chooses its words, ready to be marked. @param {number} step */
  visit(step) {
    this.#show(this.current + step);
    const { marking } = this.editor;
    const hit = this.hits[this.current];
    const [first, last] =
      hit && marking ? [marking.sheet.text.after(hit.start), marking.sheet.text.before(hit.end)] : [];
    if (first && last && this.editor.marksWords) marking?.choose(first, last);
  }

  /** @param {number} step */
  visitSection(step) {
    const count = this.editor.desk.sheet?.sections.length ?? 0;
    if (count) this.#showSection((Math.max(this.#section, step < 0 ? 0 : -1) + step + count) % count);
  }

  #search() {
    this.hits = this.editor.desk.sheet?.text.find(this.box.value) ?? [];
    this.#show(0);
  }

  /** @param {number} n */
  #show(n) {
    const { length } = this.hits;
    this.current = length && (n + length) % length;
    const count = length ? `${this.current + 1} of ${length}` : "none";
    fill(this.#count, [this.box.value.trim() ? count : keycap("/")]);
    if (length) this.editor.reveal(this.hits[this.current].start);
    this.editor.update();
  }

  /** @param {number} n */
  #showSection(n) {
    const { marking, view } = this.editor;
    const section = marking?.sheet.sections[n];
    this.#sections.value = "";
    if (!marking || !section) return;
    this.#section = n;
    marking.select(null);
    marking.position = section.start;
    view.reveal(section.start, { toTop: true });
    this.editor.say(`Section: ${section.title}`);
  }
}
