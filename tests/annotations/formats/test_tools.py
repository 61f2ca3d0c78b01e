"""Files as other tools write them."""

import json

import pytest

from tests.annotations.samples import SECRET, TEXT, marks, read, zipped

MILD, LESION = ("Grade", "Mild"), ("Lesion", SECRET)


def region(name, start, end, label):
    value = {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]}
    return {"id": name, "type": "labels", "from_name": "label", "to_name": "body", "value": value}


def links(work):
    words = {span.id: span.text for span in work.spans}
    return [(words[link.head], link.label, words[link.tail]) for link in work.relations]


def test_label_studio_keeps_people_and_models_apart():
    grade, lesion = region("a", 0, 4, "Grade"), region("b", 5, 14, "Lesion")
    link = {"type": "relation", "from_id": "b", "to_id": "a", "direction": "left", "labels": ["grades"]}
    choice = {"type": "choices", "from_name": "dx", "value": {"choices": ["TCMR"]}}
    tasks = [
        {
            "id": 1,
            "data": {"body": TEXT},
            "annotations": [
                {
                    "completed_by": 3,
                    "result": [grade, lesion, link, choice],
                    "prediction": {"result": [grade]},
                }
            ],
        },
        {"id": 2, "data": {"body": TEXT}, "predictions": [{"model_version": "v1", "result": [lesion]}]},
        {"id": 3, "data": {"body": TEXT}, "annotations": [{"was_cancelled": True, "result": []}]},
    ]
    first, predicted, skipped = read("a.json", json.dumps(tasks)).reports
    work = first.gold("entities")
    assert (work.author, marks(work), links(work)) == (
        "annotator 3",
        [MILD, LESION],
        [("Mild", "grades", SECRET)],
    )
    assert first.gold("dx").classes == ["TCMR"]
    assert [(a.author, a.status, marks(a)) for a in predicted.annotations] == [("v1", "suggested", [LESION])]
    assert skipped.latest("entities").status == "skipped"


def test_doccano_members_are_authors_and_empty_rows_are_unread():
    rows = [{"id": 1, "text": TEXT, "label": [[0, 4, "Grade"]]}, {"id": 2, "text": "Normal.", "label": []}]
    content = zipped({"ana.jsonl": "\n".join(map(json.dumps, rows))})
    marked, empty = read("export.zip", content).reports
    assert (marked.annotations[0].author, marks(marked.annotations[0]), empty.annotations) == (
        "ana",
        [MILD],
        [],
    )
    assert read("export.zip", content, empty_is_done=True).reports[1].gold("entities").spans == []


def test_prodigy_answers_decide_the_status():
    spans = [{"start": 0, "end": 4, "label": "Grade"}]
    rows = [
        {"text": TEXT, "spans": spans, "answer": answer} for answer in ("accept", "ignore", "reject", None)
    ]
    found = [(r.annotations[0].status, marks(r.annotations[0])) for r in read("a.jsonl", rows).reports]
    assert found == [("done", [MILD]), ("skipped", [MILD]), ("skipped", []), ("suggested", [MILD])]


def test_a_rejected_prodigy_label_is_a_negative():
    rows = [{"text": TEXT, "label": "TCMR", "answer": answer} for answer in ("accept", "reject")]
    assert [r.gold("TCMR").classes for r in read("a.jsonl", rows).reports] == [["TCMR"], ["not TCMR"]]


def test_brat_events_attributes_and_fragments():
    standoff = (
        f"T1\tGrade 0 4\tMild\nT2\tLesion 5 14\t{SECRET}\nT3\tLesion 0 4;26 34\tMild fibrosis\n"
        "E1\tLesion:T2 Degree2:T1\nA1\tNegated E1\nR1\twith Arg1:E1 Arg2:T3\t\n#1\tAnnotatorNotes T1\tsure?\n"
    )
    batch = read("a.zip", zipped({"r1.txt": TEXT, "r1.ann": standoff, "lone.ann": standoff}))
    (work,) = batch.reports[0].annotations
    assert marks(work) == [MILD, LESION, ("Lesion", "Mild fibrosis")]
    assert (work.spans[1].value, work.spans[2].fragments) == ("Negated", [(0, 4), (26, 34)])
    assert links(work) == [(SECRET, "Degree", "Mild"), (SECRET, "with", "Mild fibrosis")]
    assert dict(batch.left_out) == {"annotators' notes": 1}
    assert [note.where for note in batch.set_aside] == ["lone.ann"]


@pytest.mark.parametrize(
    "tags",
    ["B-X I-X B-X O B-Y", "I-X I-X B-X O I-Y", "I-X E-X E-X O E-Y", "B-X E-X S-X O S-Y", "B-X L-X U-X O U-Y"],
    ids=["IOB2", "IOB1", "IOE2", "IOBES", "BILOU"],
)
@pytest.mark.parametrize("line", ["{}\t{}\n", "{} NN I-NP {}\r\n", "{} -X- _ {}\n", "{}|NN|{} "])
def test_conll_dialects(tags, line):
    content = "".join(line.format(*pair) for pair in zip("abcde", tags.split(), strict=True))
    (report,) = read("a.txt", content).reports
    assert (report.text, marks(report.annotations[0])) == (
        "a b c d e",
        [("X", "a b"), ("X", "c"), ("Y", "e")],
    )


def test_a_conll_label_after_a_tab_may_hold_spaces():
    (report,) = read("a.conll", "low\tJJ\tO\nfolate\tNN\tB-Vitamin B\n").reports
    assert marks(report.annotations[0]) == [("Vitamin B", "folate")]


def test_pubtator_says_what_it_left_out():
    content = f"7|t|Title.\n7|a|{TEXT}\n7\t7\t11\tMild\tGrade\tD01\t\n7\tCID\tD01\tD02\n\n"
    batch = read("a.txt", content)
    assert (batch.reports[0].text, marks(batch.reports[0].annotations[0])) == (f"Title. {TEXT}", [MILD])
    assert batch.left_out.total() == 2


def test_bioc_offsets_run_across_passages():
    mention = {
        "id": "0",
        "text": "Mild",
        "infons": {"type": "Grade"},
        "locations": [{"offset": 7, "length": 4}],
    }
    passages = [{"offset": 0, "text": "Title."}, {"offset": 7, "text": TEXT, "annotations": [mention]}]
    (report,) = read("a.json", [{"documents": [{"id": "7", "passages": passages}]}]).reports
    assert (report.id, report.text, marks(report.annotations[0])) == ("7", f"Title. {TEXT}", [MILD])


def test_flat_squad_and_questions_of_a_reports_own():
    rows = [
        {"context": TEXT, "question": "Grade?", "answers": {"text": ["Mild"], "answer_start": [0]}},
        {"context": TEXT, "question": "Arteritis?", "answers": {"text": [], "answer_start": []}},
        {"context": "Normal.", "question": "Grade?", "answers": {"text": [], "answer_start": []}},
    ]
    batch = read("a.jsonl", rows)
    first, second = batch.reports
    assert (marks(first.annotations[0]), first.annotations[0].no_answer) == (
        [("Grade?", "Mild")],
        ["Arteritis?"],
    )
    assert [batch.tasks[0].asked_of(report) for report in (first, second)] == [
        ["Grade?", "Arteritis?"],
        ["Grade?"],
    ]


def test_a_label_studio_task_with_no_text_does_not_take_another_field_for_it():
    batch = read(
        "a.json", [{"data": {"body": TEXT, "site": "left"}}, {"data": {"body": None, "site": "right"}}]
    )
    assert ([report.text for report in batch.reports], len(batch.set_aside)) == ([TEXT], 1)


def test_a_doccano_span_that_lacks_an_end_is_set_aside():
    batch = read(
        "a.jsonl", [{"text": TEXT, "entities": [{"label": "Grade", "start_offset": None, "end_offset": 4}]}]
    )
    assert ([(a.status, a.classes) for a in batch.reports[0].annotations], len(batch.set_aside)) == (
        [("draft", [])],
        1,
    )
