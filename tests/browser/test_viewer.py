import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from annotations.records import Annotation, Relation, Report, Span
from benchmarks.serving import Server
from tests.browser.editor_samples import BIOPSY, MARKUP, add_reports, drug_task

# The words under each box, going by where the browser has drawn their characters.
COVERED = """(boxes) => boxes.map((box) => {
    const area = box.getBoundingClientRect();
    const range = new Range();
    return [...box.closest(".page").querySelector(".text").children].map(({ firstChild: row }) =>
        row.data.split("").filter((_, n) => {
            range.setStart(row, n);
            range.setEnd(row, n + 1);
            const { x, y, width, height } = range.getBoundingClientRect();
            const [across, down] = [x + width / 2, y + height / 2];
            const inRow = down > area.top && down < area.bottom;
            return width > 0 && inRow && across > area.left && across < area.right;
        }).join("")).join("");
})"""


@pytest.fixture
def server(project):
    app = Path(__file__).with_name("viewer_app.py")
    flags = ["--server.port=0", "--server.address=127.0.0.1", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", str(app), *flags, "--", str(project.folder)]
    with Server(project.folder, command) as running:
        yield running


def span(label, words, **more):
    start = BIOPSY.index(words)
    return Span(id=label, label=label, start=start, end=start + len(words), **more)


def test_predictions_are_drawn_over_gold_on_the_right_words(page, server, project):
    gold = Annotation(
        task="drugs",
        author="Ana",
        spans=[span("Drug", "tacrolimus"), span("Dose", "5 mg"), span("Site", "fibrosis,\r\nin")],
        relations=[Relation(head="Dose", tail="Drug", label="dose of")],
    )
    guess = span("Drug", "tacrolimus 5", score=0.87)
    predicted = Annotation(task="drugs", author="Model", status="suggested", spans=[guess])
    add_reports(project, [Report(id="r1", text=BIOPSY, annotations=[gold, predicted])], [drug_task("drugs")])
    page.goto(server.secret_url())
    viewer = page.locator(".viewer").filter(has_text="Model")
    expect(viewer.locator(".tag.hollow")).to_have_text("Drug87% sure")
    expect(viewer.locator(".caption")).to_have_text("dose of")
    expect(viewer.locator(".text")).to_contain_text(MARKUP)

    covered = {
        name: viewer.locator(f".{name}").evaluate_all(COVERED) for name in ("fill", "outline", "hit", "veil")
    }
    assert covered == {
        "fill": ["fibrosis,", "in", "tacrolimus", "5 mg"],
        "outline": ["tacrolimus 5"],
        "hit": ["CLINICAL"],
        "veil": ["HISTORY"],
    }

    page.get_by_text("Folded").click()
    expect(page.get_by_test_id("stExpander").locator(".tag")).to_have_count(3)
