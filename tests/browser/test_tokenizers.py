import json

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from kbert_core.cli import main
from kbert_core.vocab.folder import list_vocabularies
from kbert_core.vocab.k_tokeniser import KTokeniser
from kbert_core.vocab.tokenizer import load_tokenizer
from tests.kbert_core.vocab.samples import TERMS
from tests.tiny_models import make_tiny_tokenizer

MARKUP = "![x](http://example.invalid/a.png) <img src=http://example.invalid/b.png> 2*3*4"
QUESTION = "Is there fibrosis?"


@pytest.fixture(autouse=True)
def empty_model_cache(tmp_path, monkeypatch):
    """The server finds no model on the machine, whatever this one has downloaded."""
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def import_reports(project, tmp_path):
    with (tmp_path / "reports.jsonl").open("w") as file:
        for n in range(6):
            spans = [{"label": QUESTION, "start": 16, "end": 24, "text": "fibrosis"}]
            annotations = [{"task": "biopsy", "author": "ana", "status": "done", "spans": spans}]
            text = f"DIAGNOSIS: mild fibrosis in {n} on timolol. {MARKUP}"
            print(
                json.dumps({"id": f"r{n}", "text": text, "split": "train", "annotations": annotations}),
                file=file,
            )
    assert (
        CliRunner().invoke(main, ["import", str(project.folder), str(tmp_path / "reports.jsonl")]).exit_code
        == 0
    )


def settle(page):
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()


def open_with_model(page, server, folder):
    """Opens the page, and compares the model in `folder` in place of the default."""
    page.goto(server.secret_url("tokenizers"))
    expect(page.get_by_text("DistilBERT for questions is not on this machine yet.")).to_be_visible()
    menu = page.get_by_role("combobox", name="Tokenizers to compare")
    menu.fill(str(folder))
    page.get_by_role("option", name=str(folder)).click()
    page.keyboard.press("Escape")
    expect(page.locator(".split-key")).to_have_text(str(folder))
    settle(page)


def build_k_tokeniser(page, tmp_path):
    """Builds "medical terms" on the first compared model, from two uploaded lists."""
    lists = [tmp_path / "drugs.txt", tmp_path / "diseases.txt"]
    for path, terms in zip(lists, TERMS.values(), strict=True):
        path.write_text("\n".join(terms))
    page.get_by_role("tab", name="Build a vocabulary").click()
    page.get_by_text("Parts of medical terms").click()
    page.locator("input[type=file]").set_input_files(lists)
    expect(page.get_by_text("9 terms, such as timolol")).to_be_visible()
    expect(page.get_by_text("10 terms, such as nephritis")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Build", exact=True).click()
    expect(page.get_by_text("Tokens saved")).to_be_visible()


def test_a_k_tokeniser_from_uploaded_term_lists(page, server, project, tmp_path):
    import_reports(project, tmp_path)
    make_tiny_tokenizer(tmp_path / "model")
    open_with_model(page, server, tmp_path / "model")
    build_k_tokeniser(page, tmp_path)
    expect(page.get_by_text("Share of split words")).to_be_visible()
    built = load_tokenizer(project.vocabularies / "medical terms")
    assert isinstance(built, KTokeniser)
    assert built.pool.names == ["Base", "Drug", "Disease"]

    page.get_by_role("tab", name="Side by side").click()
    expect(page.locator(".splits .differs", has_text="timolol")).to_be_visible()
    page.get_by_text("How medical terms decides").click()
    page.get_by_role("slider", name="Threshold").press("Home")
    expect(page.get_by_text("in colour: 0 of")).to_be_visible()
    page.get_by_role("button", name="Save as a copy").click()
    expect(page.locator(".split-key")).to_contain_text("medical terms at 0 (yours)")
    assert load_tokenizer(project.vocabularies / "medical terms at 0").threshold == 0


def test_keywords_in_one_click_and_words_picked_from_the_reports(page, server, project, tmp_path):
    import_reports(project, tmp_path)
    make_tiny_tokenizer(tmp_path / "model")
    open_with_model(page, server, tmp_path / "model")
    expect(page.locator(".splits")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Download its tokenizer").click()
    expect(page.get_by_text("downloads are switched off")).to_be_visible()

    page.get_by_role("button", name="Add my questions' keywords").click()
    rows = page.locator(".splits .differs", has_text="fibrosis").locator("div")
    expect(rows.nth(1).locator("span")).to_have_text(["fibrosis"])
    expect(rows.nth(0).locator("span")).to_have_text(["fi", "b", "ro", "sis"])

    page.get_by_role("tab", name="All reports").click()
    expect(page.get_by_text(f"{QUESTION} (6 words)")).to_be_visible()
    expect(page.get_by_text("Diagnosis (")).to_be_visible()
    settle(page)
    page.locator(".dvn-scroller").nth(1).click(position={"x": 16, "y": 52})
    page.get_by_role("button", name="Make a vocabulary of the ticked words").click()
    expect(page.get_by_text("Words from your reports for")).to_be_visible()
    assert [(info.name, info.added) for info in list_vocabularies(project.vocabularies)][1] == (
        "picked words",
        1,
    )

    page.get_by_role("button", name="Delete", exact=False).first.click()
    page.get_by_role("button", name="Delete this vocabulary").click()
    expect(page.get_by_text("Keywords for")).to_be_visible()
    assert [info.name for info in list_vocabularies(project.vocabularies)] == ["keywords"]
