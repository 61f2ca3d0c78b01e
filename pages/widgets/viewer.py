"""A report with its labels drawn in the text, read-only."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from annotations.records import Annotation, Label, Span, Task
from pages.widgets.editor.component import component
from pages.widgets.palette import colour_of

_viewer = component("viewer", "report")


class Layer(NamedTuple):
    title: str
    annotation: Annotation


def show_report(
    text: str,
    task: Task | None,
    layers: Sequence[Layer],
    *,
    key: str,
    marks: Sequence[tuple[int, int]] = (),
    dimmed: Sequence[tuple[int, int]] = (),
) -> None:
    """The first layer is filled and the others outlined. `marks` are search hits; `dimmed` text is faded."""
    defined = {label.name: label for label in task.labels + task.relation_types} if task else {}
    used = dict.fromkeys(name for layer in layers for name in _names_in(layer.annotation))
    labels = {name: defined.get(name) or Label(name=name, colour=n) for n, name in enumerate(used)}
    drawn = [_layer_json(layer, f"{n}:", labels) for n, layer in enumerate(layers)]
    # Streamlit reserves the double underscore in a component's key.
    _viewer(
        key=key.replace("__", "_-"),
        data={"text": text, "layers": drawn, "marks": list(marks), "dimmed": list(dimmed)},
    )


def _names_in(annotation: Annotation) -> list[str]:
    marks = [span.label for span in annotation.spans] + [link.label for link in annotation.relations]
    return [*marks, *annotation.classes, *annotation.no_answer]


def _layer_json(layer: Layer, prefix: str, labels: Mapping[str, Label]) -> dict[str, Any]:
    """`prefix` keeps the layer's ids apart from the other layers'."""
    work = layer.annotation
    starts: dict[str, list[int]] = {name: [] for name in work.classes}
    for span in work.spans:
        starts.setdefault(span.label, []).append(span.start)
    return {
        "title": layer.title,
        "spans": [
            _span_json(span, prefix + (span.id or f"#{n}"), labels[span.label])
            for n, span in enumerate(work.spans)
        ],
        "links": [
            {
                "id": f"link {prefix}{n}",
                "head": prefix + link.head,
                "tail": prefix + link.tail,
                "title": labels[link.label].title,
            }
            for n, link in enumerate(work.relations)
        ],
        "legend": [
            {
                "title": labels[name].title,
                "hint": f"{name}\n{labels[name].guidelines}".strip(),
                "colour": colour_of(labels[name]),
                "starts": sorted(found),
            }
            for name, found in starts.items()
        ],
        "noAnswer": [labels[name].title for name in work.no_answer],
    }


def _span_json(span: Span, span_id: str, label: Label) -> dict[str, Any]:
    score = None if span.score is None else f"{span.score:.0%} sure"
    return {
        "id": span_id,
        "start": span.start,
        "end": span.end,
        "fragments": span.fragments,
        "title": label.title,
        "detail": " · ".join(part for part in (span.value, score) if part),
        "colour": colour_of(label),
    }
