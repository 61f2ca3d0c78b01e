"""The whole route in one browser. The `page` fixture fails a test in which a request leaves the machine."""

import csv

import openpyxl
from playwright.sync_api import expect

from annotations.store.reports import iter_reports
from kbert_core.runs.folder import list_runs
from kbert_core.vocab.k_tokeniser import KTokeniser
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.browser.app_driver import AppDriver
from tests.browser.editor_driver import EditorDriver
from tests.browser.test_tokenizers import build_k_tokeniser, empty_model_cache, open_with_model  # noqa: F401
from tests.toy_project import GRADE, GRADES, fill, toy_report, trained

LABELLED = 30


def write_spreadsheet(path, reports):
    with path.open("w", newline="") as file:
        rows = ([f"{n:05}", report.group, report.text, "=1+1"] for n, report in reports.items())
        csv.writer(file).writerows([["Accession", "MRN", "Report", "Note"], *rows])
    return path


def read_spreadsheet(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def grade_of(text):
    return next((grade for grade in GRADES if grade in text), None)


def test_from_a_spreadsheet_to_a_spreadsheet_with_answers(page, server, project, tmp_path, tiny_bert):
    app, editor = AppDriver(page), EditorDriver(page, server)
    reports = {n: toy_report(n, filler=2) for n in range(50, 0, -1)}
    page.goto(server.secret_url())
    page.get_by_role("link", name="Import reports").click()
    page.locator("input[type=file]").set_input_files(write_spreadsheet(tmp_path / "biopsies.csv", reports))
    expect(page.get_by_text("What importing will do")).to_be_visible()
    app.settle()
    app.click("Import")
    expect(page.get_by_text("Imported:")).to_be_visible()
    app.tab("Split")
    app.click("Split 50 reports")
    expect(page.get_by_text("The split is frozen.")).to_be_visible()

    app.go("Tasks")
    page.get_by_label("Name of the task").fill("biopsy")
    app.click("Create task")
    page.get_by_role("textbox", name="Question", exact=True).fill(GRADE)
    page.get_by_role("textbox", name="Short name").fill("Grade")
    page.get_by_role("textbox", name="Allowed values").fill("\n".join(GRADES))
    app.click("Add question")
    page.get_by_role("link", name="Label reports").click()
    editor.wait_ready()
    labelled = set()
    for _ in range(LABELLED):
        labelled.add(editor.report_id.inner_text())
        if grade := grade_of(editor.root.locator(".text").inner_text()):
            editor.drag_over(grade)
        editor.finish(rest_have_no_answer=not grade)
    editor.wait_saved()

    open_with_model(page, server, tiny_bert)
    expect(page.locator(".splits")).to_be_visible()

    app.start_training("biopsy", tiny_bert)
    app.wait_for_runs(1).click()
    [run] = list_runs(project.runs)
    assert sum(run.spec.counts.values()) == LABELLED
    assert app.figure("F1") == round(run.metrics["dev"]["f1"], 3) > 0.5
    app.tab("Predictions")
    expect(page.get_by_role("link", name="Fix the label")).to_be_visible()

    app.tab("Get the spreadsheet")
    app.click("Read all 50 reports")
    expect(page.get_by_text("has read 50 of 50")).to_be_visible()
    rows = read_spreadsheet(app.download(tmp_path))
    assert [(row["Accession"], row["Report"], row["Note"]) for row in rows] == [
        (f"{n:05}", report.text, "=1+1") for n, report in reports.items()
    ]
    by_people = [row for row in rows if row["Grade: confidence"] is None]
    assert {row["Accession"] for row in by_people} == labelled
    assert all(row["Grade: evidence"] == grade_of(row["Report"]) for row in by_people)
    by_model = [row for row in rows if row not in by_people]
    assert sum(row["Grade: evidence"] == grade_of(row["Report"]) for row in by_model) > len(by_model) / 2

    page.get_by_text("A new file", exact=True).click()
    new = {n: toy_report(n, filler=2) for n in range(100, 105)}
    page.locator("input[type=file]").set_input_files(write_spreadsheet(tmp_path / "new.csv", new))
    app.click("Read 5 reports")
    rows = read_spreadsheet(app.download(tmp_path))
    assert [row["Accession"] for row in rows] == [f"{n:05}" for n in new]
    assert all(row["Grade: confidence"] > 0 for row in rows)


def test_a_k_tokeniser_from_uploaded_terms_trains(page, server, project, tmp_path, tiny_bert):
    app = AppDriver(page)
    fill(project)
    open_with_model(page, server, tiny_bert)
    build_k_tokeniser(page, tmp_path)
    app.start_training("ask", tiny_bert, vocabulary="medical terms")
    app.wait_for_runs(1).click()
    assert app.figure("F1") > 0.8
    app.tab("About this model")
    expect(page.get_by_text("medical terms").first).to_be_visible()
    assert isinstance(load_tokenizer(list_runs(project.runs)[0].model), KTokeniser)


def test_every_other_kind_is_labelled_trained_and_reviewed(page, server, project, tiny_bert):
    app, editor = AppDriver(page), EditorDriver(page, server)
    reports = [toy_report(number) for number in range(100)]
    blank = next(r for r in reports if r.split == "train" and r.annotations[1].relations)
    side, grade, finding = (span.text for span in blank.annotations[1].spans)
    blank.annotations = []
    fill(project, reports)

    editor.open("find", blank.id)
    for label, word in (("Side", side), ("Grade", grade), ("Finding", finding)):
        editor.mark_entity(label, word)
    editor.link(grade, finding)
    editor.finish()
    editor.wait_saved()
    editor.open("sort", blank.id).mark_class(side)
    editor.wait_saved()
    editor.open("code", blank.id)
    editor.mark_code(side)
    editor.mark_code(grade)
    editor.finish()
    editor.wait_saved()
    stored = next(report for report in iter_reports(project) if report.id == blank.id)
    assert [span.text for span in stored.gold("find").spans] == [side, grade, finding]
    assert len(stored.gold("find").relations) == 1
    assert (stored.gold("sort").classes, set(stored.gold("code").classes)) == ([side], {side, grade})

    goals = ("find", "find-relations", "sort", "code")
    for goal in goals:
        app.start_training(goal, tiny_bert)
        app.go("Overview")
    app.go("Train")
    app.wait_for_runs(len(goals))
    for run in list_runs(project.runs):
        assert blank.id in {report.id for report in run.reports()}
        page.goto(server.url(f"results?run={run.name}"))
        assert app.figure("F1") == round(run.metrics["dev"]["f1"], 3) > 0.8
        for title in ("Predictions", "By site, year or cohort", "About this model"):
            app.tab(title)
            expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        app.tab("Predictions")
        page.get_by_role("link", name="Fix the label").click()
        editor.wait_ready()
        assert editor.report_id.inner_text() in {case.report.id for case in run.cases("dev")}


def test_pretraining_shows_its_loss_and_fills_in_a_blank(page, server, project, tiny_bert):
    app = AppDriver(page)
    trained(fill(project), None, tiny_bert)
    page.goto(server.secret_url("results"))
    assert app.figure("After") < app.figure("Held-out loss before")
    app.click("Ask both models")
    expect(page.get_by_test_id("stDataFrame")).to_have_count(2, timeout=90_000)
