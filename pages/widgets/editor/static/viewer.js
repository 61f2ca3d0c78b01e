// The read-only report of viewer.py.

import { button, coloured, el, fill } from "./dom.js";
import { ReportText } from "./text.js";
import { ReportView, withNeighbours } from "./view.js";

/**
 * @typedef {{title: string, hint: string, colour: string, starts: number[]}} Entry
 * @typedef {Layer & {title: string, legend: Entry[], noAnswer: string[]}} TitledLayer
 * @typedef {{text: string, layers: TitledLayer[], marks: Pair[], dimmed: Pair[]}} Data
 */

/** What each root shows, so that a rerun with the same data leaves its scroll position alone. @type {WeakMap<ShadowRoot, string>} */
const mounted = new WeakMap();

/** @param {Component<Data>} component */
export function mount({ parentElement, data }) {
  const signature = JSON.stringify(data);
  if (mounted.get(parentElement) === signature) return;
  mounted.set(parentElement, signature);
  let scrolled = false;
  const decorate = () => {
    if (!view.rows) return;
    const cover = (/** @type {Pair[]} */ pairs, /** @type {string} */ name) =>
      pairs.flatMap(([start, end]) => view.cover({ start, end }, name));
    fill(view.overlay, cover(data.dimmed, "veil").concat(cover(data.marks, "hit")));
    if (!scrolled) view.reveal(firstOfInterest(data));
    scrolled = true;
  };
  const view = new ReportView({ roomy: false, onReflow: decorate });
  const links = data.layers.flatMap((layer) => layer.links);
  view.page.onmouseover = (event) => {
    const id = view.idAt(event);
    view.light(id ? withNeighbours(id, links) : [], id ? "arcs" : "");
  };
  const legend = data.layers.map((layer, n) => legendRow(layer, n > 0, view));
  if (data.dimmed.length) legend.push(el("div", "legend quiet", "The model does not see the faded text."));
  parentElement.querySelector(".viewer")?.remove();
  parentElement.append(el("div", "viewer", legend.length > 0 && el("header", "", ...legend), view.element));
  view.show(new ReportText(data.text), data.layers);
  decorate();
}

/** @param {Data} data */
function firstOfInterest({ marks, layers }) {
  const starts = marks.length
    ? marks.map(([start]) => start)
    : layers.flatMap(({ spans }) => spans.map((s) => s.start));
  return starts.length ? starts.reduce((a, b) => Math.min(a, b)) : 0;
}

/** @param {TitledLayer} layer @param {boolean} hollow @param {ReportView} view */
function legendRow({ title, legend, noAnswer }, hollow, view) {
  const entries = legend.map(({ title, hint, colour, starts }) => {
    let next = 0;
    const visit = () => view.reveal(starts[next++ % starts.length]);
    const entry = button(
      hollow ? "entry hollow" : "entry",
      visit,
      title,
      starts.length > 1 && el("b", "", `${starts.length}`),
    );
    return coloured(colour, Object.assign(entry, { title: hint, disabled: !starts.length }));
  });
  const note = noAnswer.length ? `No answer: ${noAnswer.join(" · ")}` : !legend.length && "Nothing marked";
  return el("div", "legend", el("strong", "", title), ...entries, note && el("span", "quiet", note));
}
