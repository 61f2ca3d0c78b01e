import pytest

from annotations.formats.offsets import place
from annotations.records import Span
from tests.annotations.samples import awkward_reports, marks, read

TEXT = "🚩 one\r\n🚩 two\r\nThere is mild atrophy, not mild fibrosis."
AT = TEXT.index("mild")


def stated(start, quote):
    return Span(label="x", start=start, end=start + len(quote), text=quote)


def utf_16(text):
    return len(text.encode("utf-16-le")) // 2


def crlf_as_one(text):
    return len(text.replace("\r\n", "\n"))


@pytest.mark.parametrize("length", [utf_16, crlf_as_one, lambda text: utf_16(text.replace("\r\n", "\n"))])
def test_another_way_of_counting_is_repaired_or_set_aside_but_never_moved_to_other_words(length):
    placed = total = 0
    for report in awkward_reports(2, 300):
        for span in report.annotations[0].spans:
            start, end, *cuts = (
                length(report.text[:at]) for at in (span.start, span.end, *sum(span.fragments, ()))
            )
            pairs = list(zip(cuts[::2], cuts[1::2], strict=True))
            found = place(Span(label="x", start=start, end=end, text=span.text, fragments=pairs), report.text)
            assert found is None or found.text == span.text
            placed += found is not None and (found.start, found.end) == (span.start, span.end)
            total += 1
    assert placed > 0.99 * total


@pytest.mark.parametrize("shift", [-3, -1, 0, 1, 3])
def test_a_few_characters_off_goes_to_the_nearest(shift):
    assert place(stated(AT + shift, "mild"), TEXT).start == AT


def test_edge_spaces_are_trimmed():
    found = place(stated(AT - 1, " mild "), TEXT)
    assert (found.start, found.end, found.text) == (AT, AT + 4, "mild")


@pytest.mark.parametrize(
    "span",
    [
        stated(AT + 9, "mild"),
        stated(0, "fibrosis"),
        stated(AT, "severe"),
        stated(-5, "mild"),
        stated(10**12, "mild"),
        Span(label="x", start=5, end=500),
        Span(label="x", start=1, end=2),
    ],
    ids=["between two", "too far", "absent", "negative", "huge", "past the end", "a space"],
)
def test_with_no_clear_reading_nothing_is_guessed(span):
    assert place(span, TEXT) is None


def test_a_lost_answer_leaves_its_question_unread_and_is_reported():
    questions = [
        {"question": "Atrophy?", "answers": [{"text": "mild atrophy", "answer_start": AT - 1}]},
        {"question": "Rejection?", "answers": [{"text": "acute", "answer_start": 3}]},
        {"question": "Arteritis?", "answers": []},
    ]
    batch = read("a.json", [{"data": [{"paragraphs": [{"context": TEXT, "qas": questions}]}]}])
    (work,) = batch.reports[0].annotations
    assert (marks(work), work.no_answer) == ([("Atrophy?", "mild atrophy")], ["Arteritis?"])
    assert [note.where for note in batch.repaired + batch.set_aside] == ["paragraph 1"] * 2


def test_a_report_that_lost_every_span_is_not_done():
    spans = [{"label": "x", "start": 0, "end": 5, "text": "acute"}]
    batch = read("a.jsonl", [{"id": "1", "text": TEXT, "annotations": [{"spans": spans}]}])
    assert batch.reports[0].annotations[0].status == "draft"


@pytest.mark.parametrize("length", [len, utf_16])
def test_unquoted_offsets_are_read_the_way_that_fits_the_words(length):
    start = length(TEXT[:AT])
    batch = read("a.jsonl", [{"text": TEXT, "label": [[start, start + 12, "x"]]}])
    assert marks(batch.reports[0].annotations[0]) == [("x", "mild atrophy")]


def test_unquoted_offsets_that_fit_both_ways_are_set_aside():
    batch = read("a.jsonl", [{"text": "🚩🚩 a b c d", "label": [[5, 6, "x"]]}])
    assert batch.reports[0].annotations == []
    assert "ambiguous" in batch.set_aside[0].reason
