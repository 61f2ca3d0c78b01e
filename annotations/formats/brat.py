"""brat standoff: a text file, and its marks in an `.ann` file beside it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pathvalidate import sanitize_filename

from annotations.errors import UserError
from annotations.files import InputFile
from annotations.formats.batch import EMPTY_AS_UNREAD, Batch, entities
from annotations.records import Annotation, Relation, Report, Span, Task

_TEXT_BOUND = re.compile(r"(T\S+)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:[\t ](.*))?")
_RELATION = re.compile(r"R\S+\s+(\S+) \S+:(\S+) \S+:(\S+)\s*")
_EVENT = re.compile(r"(E\S+)\s+\S+:(\S+)((?: +\S+:\S+)*)\s*")
_ATTRIBUTE = re.compile(r"[AM]\S+\s+(\S+) (\S+)(?: (\S.*?))?\s*")
_UNHELD = {"*": "sets of equivalent spans", "#": "annotators' notes", "N": "concept ids of mentions"}
_VALUE = "Value"
# Tells a report that was read and has no marks from one that nobody has opened.
_DONE = "#1\tSTATUS Done\t"


def read_marks(file: InputFile, text: str, batch: Batch) -> list[Annotation]:
    """Events become their trigger's span, with a relation to each argument. Attributes become its value."""
    content = file.text()
    if not content.strip() and not batch.options.empty_is_done:
        batch.left_out[EMPTY_AS_UNREAD] += 1
        return []
    spans: list[Span] = []
    links: list[tuple[str, str, str]] = []
    triggers: dict[str, str] = {}
    attributes: list[tuple[str, str]] = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", content), 1):
        if match := _TEXT_BOUND.fullmatch(line):
            spans.append(_span(match, text))
        elif match := _RELATION.fullmatch(line):
            links.append((match[2], match[3], match[1]))
        elif match := _EVENT.fullmatch(line):
            triggers[match[1]] = match[2]
            arguments = (argument.rsplit(":", 1) for argument in match[3].split())
            links += [(match[2], target, role.rstrip("0123456789") or role) for role, target in arguments]
        elif match := _ATTRIBUTE.fullmatch(line):
            name, target, value = match.groups()
            attributes.append(
                (target, value if name == _VALUE and value else f"{name}={value}" if value else name)
            )
        elif re.match(r"(\*|[#N]\S*)\t", line):
            batch.left_out[_UNHELD[line[0]]] += line.strip() != _DONE.strip()
        elif line.strip():
            raise UserError(f"Line {number} of {file.name} is not a whole brat annotation.")
    values: dict[str, list[str]] = defaultdict(list)
    for target, value in attributes:
        values[triggers.get(target, target)].append(value)
    for span in spans:
        span.value = "; ".join(sorted(set(values.pop(span.id, ())))) or None
    batch.left_out["attributes of something other than a span"] += sum(map(len, values.values()))
    relations = [
        Relation(head=triggers.get(head, head), tail=triggers.get(tail, tail), label=label)
        for head, tail, label in links
    ]
    return [entities(spans, relations)]


def _span(match: re.Match[str], text: str) -> Span:
    ranges: list[tuple[int, int]] = []
    for start, end in (map(int, pair.split()) for pair in match[3].split(";")):
        # brat has to cut a span at each line break.
        gap = text[ranges[-1][1] : start] if ranges else ""
        ranges.append((ranges.pop()[0] if gap.isspace() and gap.strip(" \t") else start, end))
    return Span(
        id=match[1],
        label=match[2],
        start=min(ranges)[0],
        end=max(end for _, end in ranges),
        text=match[4] or "",
        fragments=ranges if len(ranges) > 1 else [],
    )


def files(reports: Iterable[Report], task: Task, changes: Counter[str]) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. A split is a folder."""
    taken: set[str] = set()
    for report in reports:
        stem = sanitize_filename(report.id, "_", max_len=200).lstrip(".~") or "_"
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        changes["ids were changed to be valid, distinct file names"] += stem != report.id
        path = f"{report.split}/{stem}" if report.split else stem
        yield f"{path}.txt", report.text.encode()
        lines = [line for work in report.annotations for line in list(_lines(work, report.text)) or [_DONE]]
        yield f"{path}.ann", "".join(f"{line}\n" for line in lines).encode()
    yield "annotation.conf", _configuration(task).encode()


def _lines(work: Annotation, text: str) -> Iterator[str]:
    ids = {span.id: f"T{number}" for number, span in enumerate(work.spans, 1)}
    for number, span in enumerate(work.spans, 1):
        ranges = [
            line.span()
            for start, end in span.fragments or [(span.start, span.end)]
            for line in re.compile(r"\S(?:[^\r\n]*\S)?").finditer(text, start, end)
        ]
        offsets = ";".join(f"{start} {end}" for start, end in ranges)
        yield f"T{number}\t{span.label} {offsets}\t{' '.join(text[start:end] for start, end in ranges)}"
        if span.value:
            yield f"A{number}\t{_VALUE} T{number} {span.value}"
    for number, link in enumerate(work.relations, 1):
        yield f"R{number}\t{link.label} Arg1:{ids[link.head]} Arg2:{ids[link.tail]}\t"


def _configuration(task: Task) -> str:
    values = "|".join(dict.fromkeys(value for label in task.labels for value in label.values))
    sections = {
        "entities": [label.name for label in task.labels],
        "relations": [f"{label.name}\tArg1:<ENTITY>, Arg2:<ENTITY>" for label in task.relation_types]
        + ["<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>"],
        "events": [],
        "attributes": [f"{_VALUE}\tArg:<ENTITY>, Value:{values}"] if values else [],
    }
    return "\n".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())
