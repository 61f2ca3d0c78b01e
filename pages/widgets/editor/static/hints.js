// The line under the report, which says what to do next.

import { choices } from "./menu.js";

/** @param {Editor} editor @param {import("./marking.js").Marking} marking */
export function hint(editor, marking) {
  const { task, linking, active } = editor;
  if (task.kind === "codes") return "Press T to search for a code, and Enter when the report has them all.";
  if (task.kind === "classes") {
    return task.several
      ? "Press the key of each class that applies, then Enter."
      : "Press a class’s key. The next report opens at once.";
  }
  if (linking?.options.length) {
    const [{ head, tail }] = linking.options;
    return `Choose the kind of link from “${marking.labelOf(head).title}” to “${marking.labelOf(tail).title}”.`;
  }
  if (linking) return "Click the mark to link to, or reach it with the arrows and press Enter. Esc cancels.";
  if (marking.link()) return "Choose another kind of link, or press Delete.";
  if (marking.span()) {
    if (choices(editor).length)
      return task.kind === "answers" ? "Choose its value." : "Choose a value if it has one, or press Esc.";
    return `Drag an end to adjust it${task.kind === "entities" ? ", or press a type’s key to change it" : ""}.`;
  }
  if (!active) return "";
  if (marking.selection)
    return `Press Space to mark these words as “${active.title}”. Shift and arrows choose more.`;
  if (task.kind === "entities") {
    const linkHint = task.relationTypes.length ? " Drag one tag to another to link them." : "";
    return `Drag over words, or double-click one, to mark “${active.title}”.${linkHint}`;
  }
  return marking.unread().length
    ? `Drag over the answer to “${active.title}”, or press N if there is none.`
    : "Every question is settled. Press Enter to go on.";
}
