"""A damaged file is refused in one line that quotes no report, and the project stays as it was."""

import gzip
import io
import random
import tarfile

import pytest

from annotations import limits
from annotations.errors import UserError
from annotations.exporting import EXPORT_FORMATS
from annotations.store.project import Project
from tests.annotations.samples import (
    HOSPITAL,
    SECRET,
    TEXT,
    add,
    awkward_reports,
    bring,
    contents,
    exported,
    lesion_task,
    read,
    record,
    zipped,
)

# These have an end mark or an index, so that any cut shows. A cut in the rest may fall between two records.
CLOSED = ("xlsx", "parquet", "squad", "label-studio", "brat", "bioc", "docbin", "gz", "tar")
MANGLINGS = 40


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    source = Project.open(tmp_path_factory.mktemp("source"), create=True)
    add(source, awkward_reports(0, 12), lesion_task())
    found = {kind: exported(source, kind)[:2] for kind in EXPORT_FORMATS}
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        member = tarfile.TarInfo("out.jsonl")
        member.size = len(found["jsonl"][1])
        tar.addfile(member, io.BytesIO(found["jsonl"][1]))
    return found | {
        "gz": ("out.csv.gz", gzip.compress(found["csv"][1])),
        "tar": ("out.tgz", stream.getvalue()),
    }


def refusal(project, name, content):
    with pytest.raises(UserError) as caught:
        bring(project, name, content)
    message = str(caught.value)
    assert SECRET not in message
    assert len(message.splitlines()) == 1
    return message


def mangled(content, chance):
    at, size = chance.randrange(len(content)), chance.choice([1, 1, 4, 40])
    return chance.choice(
        [
            content[:at],
            content[:at] + content[at + size :],
            content[:at] + chance.randbytes(size) + content[at + size :],
            content[:at]
            + chance.choice([b'"', b"\n", b"\t", b"\0", b"9999", b"-", b"[", b"null"])
            + content[at:],
        ]
    )


@pytest.mark.parametrize("kind", CLOSED)
def test_a_file_that_is_cut_short_is_refused(kind, files, project):
    bring(project, "hospital.csv", HOSPITAL)
    before, (name, content) = contents(project), files[kind]
    for size in (*(len(content) * tenths // 10 for tenths in range(10)), len(content) - 2):
        assert name in refusal(project, name, content[:size])
    assert contents(project) == before


@pytest.mark.parametrize("kind", [*EXPORT_FORMATS, "gz", "tar"])
def test_a_mangled_file_is_refused_or_accounted_for(kind, files, project):
    bring(project, "hospital.csv", HOSPITAL)
    before, (name, content) = contents(project), files[kind]
    chance, refused = random.Random(kind), 0
    for _ in range(MANGLINGS):
        damaged = mangled(content, chance)
        try:
            account = bring(project, name, damaged, dry_run=True)
        except UserError:
            refusal(project, name, damaged)
            refused += 1
        else:
            assert account.read - account.added - account.merged <= len(account.set_aside)
            assert SECRET not in repr(account.notes)
    assert refused
    assert contents(project) == before


def test_a_fault_in_the_last_part_undoes_the_earlier_parts(project, monkeypatch):
    monkeypatch.setattr("annotations.formats.reading.PART_ROWS", 2)
    before = contents(project)
    lines = "".join(
        f'{{"id": "{n}", "text": "{TEXT}", "annotations": [{{"classes": ["a"]}}]}}\n' for n in range(9)
    )
    assert "line 10" in refusal(project, "cut.jsonl", lines + lines[:30])
    assert contents(project) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "id,text\n", "holds no reports"),
        ("a.csv", f'id,text\n1,"{TEXT}\n', "Row 2 of a.csv has a quotation mark"),
        ("a.csv", f"key,words\n1,a\n2,{TEXT},x\n3,b\n", "Row 3 of a.csv has 3 cells"),
        ("a.csv", f"id,text\n1,a,b\n2,{TEXT},x\n3,b,c\n", "Row 2 of a.csv has 3 cells"),
        ("a.csv", f"1,{TEXT} {TEXT}\n2,{TEXT}\n", "no header"),
        ("a.csv", bytes(range(256)) * 9, "not"),
        ("a.jsonl", [{"id": "1", "text": TEXT, "split": SECRET}], "not train, dev, test"),
        ("a.jsonl", [record("1", ("x", "Mild"), status=SECRET)], "annotations.0.status"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"text": "a", "meta": ' + '{"a": ' * 60 + "1" + "}" * 61, "50 levels"),
        ("a.xml", '<!DOCTYPE c [<!ENTITY a "b">]><collection>&a;</collection>', "XML entities"),
        ("a.doc", b"\xd0\xcf\x11\xe0" + bytes(600), "older Office format"),
        ("a.xlsx", TEXT, "not a workbook"),
        ("a.pdf", "%PDF-1.4 " + TEXT, "not a PDF file"),
        ("a.docx", zipped({"a": TEXT}), "not a Word file"),
        ("a.zip", zipped({"a.png": "x"}), "holds no reports"),
        ("a.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({"e.txt": TEXT})})})}), "deep"),
        ("a.bin", TEXT, "name the format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_the_cause_is_named(name, content, cause, project):
    assert cause in refusal(project, name, content)


@pytest.mark.parametrize(
    ("limit", "value", "name", "content", "cause"),
    [
        ("SMALL_UNPACKED_BYTES", 1000, "a.csv.gz", gzip.compress(b"text\n" * 10**6), "200 times"),
        ("SMALL_UNPACKED_BYTES", 1000, "a.zip", zipped({"a.txt": "a" * 10**6}), "200 times"),
        ("MAX_BYTES_IN_MEMORY", 10, "a.json", f'[{{"text": "{TEXT}"}}]', "Split it into parts"),
        ("MAX_LINE_CHARACTERS", 1000, "a.csv", "text\n" + "a" * 2**21, "a line of over"),
        ("MAX_FILES", 2, "a.zip", zipped({f"{n}.txt": TEXT for n in range(3)}), "more than 2 files"),
    ],
    ids=["gzip", "zip", "size", "line", "files"],
)
def test_past_a_limit_the_file_is_refused(limit, value, name, content, cause, project, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    assert cause in refusal(project, name, content)


def test_past_a_limit_one_report_is_set_aside():
    long = {"id": "long", "text": "a" * (limits.MAX_REPORT_CHARACTERS + 1)}
    dense = record("dense", *[("x", "Mild")] * (limits.MAX_SPANS_PER_REPORT + 1))
    batch = read("a.jsonl", [record("fine"), long, dense, {"id": "half", "text": "a\ud83d"}])
    assert [report.id for report in batch.reports] == ["fine"]
    assert [(note.where, note.reason[:29]) for note in batch.set_aside] == [
        ("line 2", "It is longer than 2,000,000 c"),
        ("line 3", "It has more than 20,000 spans"),
        ("line 4", "It holds half of an emoji or "),
    ]
