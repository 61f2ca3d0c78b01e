"""BioC, in XML or JSON: documents made of passages, with offsets that run across them."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape, quoteattr

from defusedxml import DefusedXmlException, ElementTree

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import CLASS_TASK, Batch, ReadOptions, Row, entities
from annotations.formats.fields import flat_fields, row_from_fields
from annotations.formats.parsing import json_records, validate
from annotations.limits import MAX_REPORT_CHARACTERS
from annotations.records import Annotation, Relation, Report, Span, Task

# Characters that XML cannot hold in any form.
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LISTS = ("passage", "sentence", "annotation", "relation", "location", "node")


@dataclass
class _Location:
    offset: int
    length: int


@dataclass
class _Mention:
    id: str = ""
    text: str | None = None
    infons: dict[str, str | None] = field(default_factory=dict)
    locations: list[_Location] = field(default_factory=list)


@dataclass
class _Node:
    refid: str


@dataclass
class _Relation:
    infons: dict[str, str | None] = field(default_factory=dict)
    nodes: list[_Node] = field(default_factory=list)


@dataclass
class _Part:
    """A document, passage or sentence."""

    id: str = ""
    offset: int = 0
    text: str | None = None
    infons: dict[str, str | None] = field(default_factory=dict)
    passages: list["_Part"] = field(default_factory=list)
    sentences: list["_Part"] = field(default_factory=list)
    annotations: list[_Mention] = field(default_factory=list)
    relations: list[_Relation] = field(default_factory=list)

    def walk(self) -> Iterator["_Part"]:
        yield self
        for part in self.passages + self.sentences:
            yield from part.walk()


def read(file: InputFile, options: ReadOptions, batch: Batch) -> Iterator[Row]:
    batch.ids_are_given = True
    given = _xml_documents(file) if file.text(200).lstrip().startswith("<") else _json_documents(file)
    documents = [validate(_Part, data, file, f"document {n}") for n, data in enumerate(given, 1)]
    labelled = any(part.annotations for document in documents for part in document.walk())
    for number, document in enumerate(documents, 1):
        infons = dict(document.infons)
        classes = infons.pop("classes", None)
        text = ""
        for part in document.walk():
            if part.text and not (part.sentences and part.sentences[0].text):
                text = text.ljust(min(part.offset, MAX_REPORT_CHARACTERS + 1)) + part.text
        row = row_from_fields(f"document {number}", text, {"report_id": document.id} | infons, options)
        assert row.report
        if labelled:
            row.report.annotations.append(_marks(document, batch))
        if classes is not None:
            row.report.annotations.append(Annotation(task=CLASS_TASK, classes=classes.split(";")))
        yield row


def _marks(document: _Part, batch: Batch) -> Annotation:
    marks = entities([])
    for part in document.walk():
        for mention in part.annotations:
            ranges = [(place.offset, place.offset + place.length) for place in mention.locations]
            if not ranges or mention.infons.get("CompositeRole") == "IndividualMention":
                batch.left_out["parts of composite mentions" if ranges else "mentions with no location"] += 1
                continue
            batch.left_out["concept ids of mentions"] += bool(mention.infons.keys() - {"type", "value"})
            marks.spans.append(
                Span(
                    id=mention.id,
                    label=mention.infons.get("type") or "entity",
                    start=min(ranges)[0],
                    end=max(end for _, end in ranges),
                    text=mention.text or "",
                    value=mention.infons.get("value"),
                    fragments=ranges if len(ranges) > 1 else [],
                )
            )
        for link in part.relations:
            if len(link.nodes) == 2:
                label = link.infons.get("type") or link.infons.get("relation") or "related"
                marks.relations.append(
                    Relation(head=link.nodes[0].refid, tail=link.nodes[1].refid, label=label)
                )
            else:
                batch.left_out["relations that do not join two mentions"] += 1
    return marks


def _json_documents(file: InputFile) -> Iterator[Any]:
    for _, record in json_records(file):
        inner = record.get("documents", record.get("PubTator3"))
        yield from inner if isinstance(inner, list) else [record]


def _xml_documents(file: InputFile) -> Iterator[dict[str, Any]]:
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(file.content)):
            if element.tag == "document":
                yield _as_json(element)
                element.clear()
    except ParseError as error:
        raise UserError(f"{file.name} is not valid XML at line {error.position[0]}.") from None
    except (DefusedXmlException, RecursionError, LookupError, ValueError):
        raise UserError(
            f"{file.name} defines XML entities, or its nesting or encoding cannot be read."
        ) from None


def _as_json(element: Element) -> dict[str, Any]:
    data: dict[str, Any] = dict(element.attrib)
    for child in element:
        if child.tag == "infon":
            data.setdefault("infons", {})[child.get("key", "")] = child.text or ""
        elif child.tag in _LISTS:
            data.setdefault(f"{child.tag}s", []).append(_as_json(child))
        else:
            data[child.tag] = child.text or ""
    return data


def write(reports: Iterable[Report], task: Task, stream: BinaryIO) -> None:
    stream.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n')
    stream.write(b"<collection><source>KBERT Studio</source><date/><key/>\n")
    for report in reports:
        stream.write(NOT_XML.sub(" ", "\n".join(_lines(report, task))).encode())
    stream.write(b"</collection>\n")


def _lines(report: Report, task: Task) -> Iterator[str]:
    def text(content: object) -> str:
        # Parsers turn a raw carriage return into a line feed.
        return escape(str(content), {"\r": "&#13;"})

    def infons(values: dict[str, Any]) -> str:
        return "".join(
            f"<infon key={quoteattr(k)}>{text(v)}</infon>" for k, v in values.items() if v is not None
        )

    work, about = report.annotations[0], flat_fields(report)
    if task.kind in ("classes", "codes"):
        about["classes"] = ";".join(work.classes)
    yield f"<document><id>{text(about.pop('report_id'))}</id>{infons(about)}"
    yield f"<passage><offset>0</offset><text>{text(report.text)}</text>"
    for span in work.spans:
        ranges = span.fragments or [(span.start, span.end)]
        places = "".join(f'<location offset="{start}" length="{end - start}"/>' for start, end in ranges)
        yield f"<annotation id={quoteattr(span.id)}>{infons({'type': span.label, 'value': span.value})}"
        yield f"{places}<text>{text(span.text)}</text></annotation>"
    for number, link in enumerate(work.relations, 1):
        yield f'<relation id="R{number}">{infons({"type": link.label})}'
        yield f'<node refid={quoteattr(link.head)} role="head"/>'
        yield f'<node refid={quoteattr(link.tail)} role="tail"/></relation>'
    yield "</passage></document>\n"
