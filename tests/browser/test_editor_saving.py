"""No edit is lost, doubled or silently overwritten."""

import json
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from annotations.records import Label, Report, Task
from annotations.store.tasks import save_task
from tests.browser.editor_driver import EditorDriver
from tests.browser.editor_samples import add_reports, read_report

WORDS = [f"secret{n}" for n in range(200)]
SAVE = "**/editor/*/save"


@pytest.fixture
def editor(page, server, project):
    add_reports(project, [Report(id="r1", text=" ".join(WORDS)), Report(id="r2", text="Another secret.")])
    save_task(project, Task(name="words", kind="entities", labels=[Label(name="Word")]))
    return EditorDriver(page, server).open()


def marked(project):
    return [span.text for span in read_report(project, "r1").latest("words").spans]


def count_edits(project):
    with project.read() as db:
        return db["history"].count


def mark_words(editor, first, count):
    editor.press("/")
    editor.page.keyboard.insert_text(WORDS[first])
    editor.press("Enter", *["Space", "ArrowRight"] * count)


@contextmanager
def save_held_up(editor):
    """The next save reaches the server only after the block."""
    held = []
    editor.page.route(SAVE, lambda route: held.append(route), times=1)
    yield
    while not held:
        editor.page.wait_for_timeout(20)
    held[0].continue_()


def switch_page_and_back(editor):
    editor.page.get_by_test_id("stSidebarNav").get_by_role("link", name="Tasks").click()
    expect(editor.root).to_have_count(0)
    editor.page.get_by_test_id("stSidebarNav").get_by_role("link", name="Label").click()


def test_200_rapid_edits_arrive_once_through_reloads_and_page_switches(editor, project):
    sent = []

    def lose_some_replies(route):
        sent.append(route.request.post_data_json["operation"])
        if len(sent) % 20:
            return route.continue_()
        route.fetch()
        return route.abort()

    editor.page.route(SAVE, lose_some_replies)
    for burst in range(5):
        mark_words(editor, 40 * burst, 40)
        if burst % 2:
            switch_page_and_back(editor)
        else:
            editor.page.reload()
        editor.wait_ready()
        expect(editor.tags).to_have_count(40 * (burst + 1))
    editor.wait_saved()
    assert len(sent) > len(set(sent))
    assert (marked(project), count_edits(project)) == (WORDS, 200)


def test_a_killed_server_loses_nothing_and_storage_holds_no_text(editor, project, server):
    mark_words(editor, 0, 3)
    editor.wait_saved()
    with save_held_up(editor):
        editor.press(*["Space", "ArrowRight"] * 2)
        server.kill()
    assert marked(project) == WORDS[:3]
    expect(editor.saving).to_have_text("Not saved")
    expect(editor.root.locator(".notice")).to_contain_text("Unsaved changes: 2")
    stored = editor.page.evaluate("[{...localStorage}, {...sessionStorage}]")
    assert sum(":edit:" in name for name in stored[0]) == 2
    assert "secret" not in json.dumps(stored)

    server.start()
    editor.wait_saved()
    assert (marked(project), count_edits(project)) == (WORDS[:5], 5)
    assert not any(":edit:" in name for name in editor.page.evaluate("Object.keys(localStorage)"))


def test_a_new_tab_sends_what_a_closed_one_could_not(editor, project, server):
    editor.page.route(SAVE, lambda route: route.abort())
    mark_words(editor, 0, 3)
    expect(editor.saving).to_have_text("Not saved")
    context = editor.page.context
    editor.page.close()
    assert count_edits(project) == 0
    expect(EditorDriver(context.new_page(), server).open().tags).to_have_count(3)
    assert marked(project) == WORDS[:3]


def test_two_tabs_cannot_overwrite_each_other_unnoticed(editor, project, server):
    other = EditorDriver(editor.page.context.browser.new_page(), server).open()
    with save_held_up(editor):
        # The second of these is made to the very revision that the other tab's edit is about to take.
        mark_words(editor, 5, 2)
        expect(editor.saving).to_have_text("Saving…")
        mark_words(other, 0, 1)
        other.wait_saved()

    notice = editor.root.get_by_role("alert")
    expect(notice).to_contain_text("2 changes to a report could not be saved. It was changed in another tab")
    expect(editor.saving).to_have_text("Not saved")
    expect(editor.tags).to_have_count(1)
    assert marked(project) == WORDS[:1]

    editor.page.reload()
    editor.wait_ready()
    notice.get_by_role("button", name="Add my changes").click()
    expect(editor.tags).to_have_count(3)
    editor.wait_saved()
    assert marked(project) == [WORDS[0], *WORDS[5:7]]

    other.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(other.tags).to_have_count(3)
    other.page.close()
