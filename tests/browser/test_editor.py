"""Each kind of task, labelled in a browser and read back from the store. Every test has a task of its own."""

import pytest
from playwright.sync_api import expect

from annotations.records import Annotation, Label, Report, Span, Task
from annotations.store.project import Project
from annotations.store.tasks import save_task
from annotations.templates import FIBROSIS, IFTA, REJECTION, transplant_biopsy
from benchmarks.serving import Server
from tests.browser.editor_driver import EditorDriver
from tests.browser.editor_samples import BIOPSY, MARKUP, add_reports, drug_task, read_report


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.open(tmp_path_factory.mktemp("editor") / "project", create=True)
    texts = [BIOPSY, "Second report, no rejection.", "Third report."]
    add_reports(project, [Report(id=f"r{n}", text=text) for n, text in enumerate(texts, 1)])
    return project


@pytest.fixture(scope="module")
def server(project):
    with Server(project.folder) as running:
        yield running


@pytest.fixture
def editor(page, server):
    return EditorDriver(page, server)


@pytest.fixture
def saved(editor, project):
    def read(task, report="r1"):
        editor.wait_saved()
        return read_report(project, report).latest(task)

    return read


def marks(work):
    return {(span.label, span.text, span.value) for span in work.spans}


def links(work):
    words = {span.id: span.text for span in work.spans}
    return {(words[link.head], link.label, words[link.tail]) for link in work.relations}


def test_answers_by_mouse_have_python_offsets_after_emoji_and_crlf(editor, project, saved):
    save_task(project, transplant_biopsy("mouse"))
    editor.open("mouse")
    expect(editor.root.locator(".text")).to_contain_text(MARKUP)
    editor.drag_over("ute cellular rej")
    editor.press("Enter")
    expect(editor.hint).to_have_text("This answer needs its value.")
    editor.press("1")
    editor.page.mouse.dblclick(*editor.locate("mild")[0])
    editor.drag_over("fibrosis,\r\nin about 15%")
    expect(editor.tags.filter(has_text="Fibrosis")).to_have_text("Fibrosis %15")
    assert saved("mouse").status == "draft"
    editor.finish()

    work = saved("mouse")
    expected = {
        (REJECTION, "acute cellular rejection", "TCMR"),
        (IFTA, "mild", "mild"),
        (FIBROSIS, "fibrosis,\r\nin about 15%", "15"),
    }
    assert (work.status, marks(work)) == ("done", expected)
    assert [span.start for span in work.spans] == [BIOPSY.index(span.text) for span in work.spans]
    expect(editor.root.locator(".tally")).to_contain_text("1 of")

    editor.press(",")
    editor.page.mouse.click(*editor.locate("cellular")[0])
    handle = editor.root.locator(".handle.start").bounding_box()
    editor.drag((handle["x"] + 6, handle["y"] + 14), editor.locate("llular")[0])
    editor.press("Escape", "1")
    editor.page.keyboard.down("Alt")
    editor.drag_over("negative")
    editor.page.keyboard.up("Alt")
    assert saved("mouse").status == "draft"
    editor.pick("no rejection")
    work = saved("mouse")
    assert {span.text for span in work.answers(REJECTION)} == {"cellular rejection", "negative"}
    assert work.status == "done"


def test_answers_by_keyboard_alone(editor, project, saved):
    save_task(project, transplant_biopsy("keys"))
    editor.open("keys")
    editor.press("]", "]", *["ArrowRight"] * 3, "Shift+ArrowRight", "Space")
    editor.press("Shift+ArrowRight", "Control+Shift+ArrowRight", "1")
    assert marks(saved("keys")) == {(REJECTION, "cellular rejection", "TCMR")}
    editor.press("/")
    editor.page.keyboard.type("FIBROSIS, in")
    editor.press("Enter", "3", "v")
    editor.page.keyboard.type("<5")
    editor.press("Enter", "Enter")
    expect(editor.hint).to_contain_text("1 question still open")
    editor.press("n", "Enter")
    work = saved("keys")
    assert (work.status, work.no_answer) == ("done", [IFTA])
    assert (FIBROSIS, "fibrosis,\r\nin", "<5") in marks(work)

    editor.press("s")
    assert saved("keys", "r2").status == "skipped"
    editor.press("Control+z", "Control+z", "Control+z")
    expect(editor.report_id).to_have_text("r1")
    assert (saved("keys").status, saved("keys").no_answer) == ("draft", [])
    editor.press("Control+y", "j", "Delete")
    assert (len(saved("keys").spans), saved("keys").no_answer) == (1, [IFTA])
    editor.press("Control+z")
    assert marks(saved("keys")) == marks(work)
    editor.press("?")
    expect(editor.page.get_by_role("dialog", name="Shortcuts")).to_contain_text("No answer to this question")


def test_entities_nest_and_links_keep_to_their_types(editor, project, saved):
    save_task(project, drug_task("drugs"))
    editor.open("drugs")
    editor.mark_entity("Drug", "tacrolimus")
    editor.press("2")
    editor.drag_over("5 mg")
    editor.mark_entity("Symptom", "left kidney pain", "present")
    editor.press("4")
    editor.page.mouse.dblclick(*editor.locate("kidney")[0])
    editor.press("t")
    editor.page.keyboard.type("lateral\n")
    expect(editor.hint).to_contain_text("Wording of the laterality")
    editor.drag_over("left")
    assert marks(saved("drugs")) == {
        ("Drug", "tacrolimus", None),
        ("Dose", "5 mg", None),
        ("Symptom", "left kidney pain", "present"),
        ("Site", "kidney", None),
        ("Wording of the laterality", "left", None),
    }

    def drag_tag(head, tail):
        editor.tags.filter(has_text=head).drag_to(editor.tags.filter(has_text=tail), steps=3)

    drag_tag("Drug", "Site")
    expect(editor.hint).to_have_text("No kind of link may join those two types.")
    drag_tag("Drug", "Dose")
    editor.link("tacrolimus", "kidney", "treats")
    editor.press("/")
    editor.page.keyboard.type("tacro\n")
    editor.press("j", "l", "ArrowRight", "Enter", "2")
    pain = "left kidney pain"
    expected = {
        ("5 mg", "dose of", "tacrolimus"),
        ("tacrolimus", "treats", pain),
        ("tacrolimus", "causes", pain),
    }
    assert links(saved("drugs")) == expected

    editor.root.get_by_text("causes").click()
    editor.press("Delete")
    assert links(saved("drugs")) == expected - {("tacrolimus", "causes", pain)}
    editor.tags.filter(has_text="Dose").click()
    editor.press("4")
    expect(editor.hint).to_contain_text("Delete that link first")
    editor.tags.filter(has_text="Site").click()
    editor.press("5")
    assert ("Other 0", "kidney", None) in marks(saved("drugs"))
    editor.tags.filter(has_text="Drug").click()
    editor.press("Delete")
    assert links(saved("drugs")) == set()
    editor.press("Control+z")
    editor.finish()
    assert (saved("drugs").status, len(saved("drugs").relations)) == ("done", 2)


def test_one_key_gives_a_class_and_turns_the_page(editor, project, saved):
    labels = [Label(name=name) for name in ("clear cell", MARKUP, "papillary")]
    save_task(project, Task(name="type", kind="classes", labels=labels))
    editor.open("type")
    editor.press("Enter")
    expect(editor.hint).to_contain_text("Choose a class")
    editor.mark_class(MARKUP)
    expect(editor.report_id).to_have_text("r2")
    editor.press("3", "Control+z")
    expect(editor.report_id).to_have_text("r2")
    editor.page.reload()
    editor.wait_ready()
    editor.press("1")
    expect(editor.report_id).to_have_text("r3")
    works = [saved("type", report) for report in ("r1", "r2")]
    assert [(work.status, work.classes) for work in works] == [("done", [MARKUP]), ("done", ["clear cell"])]

    editor.root.get_by_label("Which reports").select_option("Done")
    expect(editor.report_id).to_have_text("r2")
    editor.root.get_by_label("Search all reports").fill("tacrolimus")
    editor.press("Enter")
    expect(editor.report_id).to_have_text("r1")
    editor.press("s")
    assert saved("type").status == "done"
    editor.root.get_by_label("Which split").select_option("Test")
    expect(editor.root).to_contain_text("No report matches")


def test_several_classes_and_thousands_of_codes(editor, project, saved):
    topics = [Label(name=name) for name in "abc"]
    save_task(project, Task(name="topics", kind="classes", multi_label=True, labels=topics))
    codes = [Label(name=f"N{n:04}", guidelines=f"Disease number {n * 7}.") for n in range(3000)]
    save_task(project, Task(name="codes", kind="codes", labels=codes))
    editor.open("topics", "r2")
    editor.press("1", "2", "3", "2")
    editor.finish()
    assert (saved("topics", "r2").status, saved("topics", "r2").classes) == ("done", ["a", "c"])

    editor.page.get_by_role("combobox", name="Task").fill("codes")
    editor.page.get_by_role("option", name="codes").click()
    expect(editor.root).to_have_attribute("data-kind", "codes")
    editor.wait_ready()
    editor.mark_code("N2999")
    editor.mark_code("14000 disease")
    editor.mark_code("N2000")
    editor.page.keyboard.type("n12")
    editor.press("ArrowDown", "Enter")
    expect(editor.panel.get_by_role("button", pressed=True)).to_have_count(3)
    editor.choose("N2999")
    editor.finish()
    assert (saved("codes").status, saved("codes").classes) == ("done", ["N2000", "N1201"])


def test_a_link_opens_a_report_with_its_own_questions(editor, project, saved):
    answer = Span(label="Which drug?", start=0, end=7, text="Timolol")
    report = Report(
        id="a/b & c",
        text="Timolol caused asthma.",
        questions={"own & odd": ["Which drug?", "Which effect?"]},
        annotations=[Annotation(task="own & odd", spans=[answer], no_answer=["Which effect?"])],
    )
    other = Report(id="other", text="Nothing.", questions={"own & odd": ["Whose?"]})
    add_reports(project, [report, other])
    editor.page.goto(editor.server.secret_url("_stcore/health"))
    editor.open("own & odd", report.id)
    expect(editor.panel.locator(".heading")).to_contain_text(["Which drug?", "Which effect?"])
    expect(editor.panel).not_to_contain_text("Whose?")
    editor.answer("Which effect?", "asthma")
    work = saved("own & odd", report.id)
    assert (work.status, work.no_answer, work.answers("Which effect?")[0].text) == ("done", [], "asthma")

    editor.press(".")
    expect(editor.report_id).to_have_text("other")
    editor.page.reload()
    expect(editor.report_id).to_have_text("other")
    editor.page.go_back()
    expect(editor.page).to_have_url(editor.server.url("_stcore/health"))

    editor.page.goto(editor.server.url("label?report=missing"))
    expect(editor.page.get_by_text("The project has no report with that id")).to_be_visible()
