"""Measure the K-tokeniser and the Tokenizers page: `python -m benchmarks.vocabulary DATA [build|speed|page]`.

DATA holds terms/ (DrugBank, Disease Ontology), bc5cdr/ and pathology/, none of which ships with the project.
"""

import gzip
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
from playwright.sync_api import Browser

from annotations.files import InputFile
from annotations.formats.table import read_table
from annotations.store.project import Project
from benchmarks.serving import Server, chromium
from kbert_core.cli import main as kbert
from kbert_core.vocab.build import Target, build_from_terms
from kbert_core.vocab.fertility import measure
from kbert_core.vocab.knowledge import KSettings
from kbert_core.vocab.terms import read_terms
from kbert_core.vocab.tokenizer import TextTokenizer, load_tokenizer
from kbert_core.vocab.words import Corpus

BASE = "google-bert/bert-base-cased"
TERM_FILES = {"Drug": "drugbank_vocabulary.csv.gz", "Disease": "HumanDO.tsv"}
REPORT_FILES = {"kidney_reports.csv.gz": "patient_id", "other_reports.csv.gz": "report_id"}
REPEATS = 3


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = work()
    elapsed = time.perf_counter() - start
    del result  # Freeing it is not part of the work.
    return elapsed


def build(data: Path, project: Project) -> tuple[TextTokenizer, TextTokenizer]:
    start = time.perf_counter()
    target = Target(parent=project.vocabularies, name="medical", model=BASE)
    terms = {name: read_terms(data / "terms" / file, name) for name, file in TERM_FILES.items()}
    info = build_from_terms(target, terms, KSettings())
    print(f"Read, built and saved: {time.perf_counter() - start:.1f} s, {info.added:,} new pieces")
    return target.base, load_tokenizer(project.vocabularies / info.name)


def mention_fertility(data: Path, base: TextTokenizer, k_tokeniser: TextTokenizer) -> None:
    with gzip.open(data / "bc5cdr" / "CDR_TestSet.PubTator.txt.gz", "rt", encoding="utf-8") as lines:
        corpus = Corpus([line.split("\t")[3] for line in lines if line.count("\t") >= 5])
    before, after = (measure(tokenizer, corpus).fertility for tokenizer in (base, k_tokeniser))
    print(f"Fertility on {len(corpus.texts):,} mentions: {before:.3f} -> {after:.3f} ({after / before:.3f})")


def speed(data: Path, base: TextTokenizer, k_tokeniser: TextTokenizer) -> None:
    tables = [read_table(InputFile.open(data / "pathology" / file)) for file in REPORT_FILES]
    texts = [str(row[table.index_of("text")]) for table in tables for row in table.rows.values()]
    # The comparison favours the base, whose ids and offsets never become Python objects.
    arms: dict[str, Callable[[], object]] = {
        "Base, left in Rust": lambda: base.backend.encode_batch(texts, add_special_tokens=False),
        "K-tokeniser, as Python lists": lambda: k_tokeniser.encode(texts),
    }
    rounds = [[seconds(arm) for arm in arms.values()] for _ in range(REPEATS)]
    print(f"{len(texts):,} reports, {sum(len(text.split()) for text in texts):,} words; medians of {REPEATS}")
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(arms, medians, strict=True):
        print(f"{name}: {median:.2f} s ({median / medians[0]:.2f})")


def page_times(data: Path, project: Project) -> None:
    """From a click on the tab to the comparison of two tokenizers, on a server that has counted nothing."""
    for file, id_column in REPORT_FILES.items():
        arguments = [str(project.folder), str(data / "pathology" / file), f"--id-column={id_column}"]
        kbert(["import", *arguments, "--text-column=text"], standalone_mode=False)
    with chromium() as browser:
        rounds = [_visit_twice(browser, project) for _ in range(REPEATS)]
    names = [f"{visit} visit, {part}" for visit in ("First", "Second") for part in ("table", "every chart")]
    for name, times in zip(names, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {statistics.median(times):.1f} s ({min(times):.1f} to {max(times):.1f})")


def _visit_twice(browser: Browser, project: Project) -> list[float]:
    times = []
    with Server(project.folder) as server, browser.new_page() as page:
        page.goto(server.secret_url("tokenizers?tab=Build+a+vocabulary"))
        for _ in range(2):
            page.get_by_text("What to add").wait_for()
            page.locator("[data-test-script-state=notRunning]").wait_for()
            start = time.perf_counter()
            page.get_by_role("tab", name="All reports").click()
            for caption in ("Counted over", "with the most words"):
                page.get_by_text(caption).wait_for()
                times.append(time.perf_counter() - start)
            page.get_by_role("tab", name="Build a vocabulary").click()
    return times


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("part", type=click.Choice(["build", "speed", "page"]), default="build")
def main(data: Path, part: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project.open(Path(folder) / "project", create=True)
        base, k_tokeniser = build(data, project)
        if part == "build":
            mention_fertility(data, base, k_tokeniser)
        elif part == "speed":
            speed(data, base, k_tokeniser)
        else:
            page_times(data, project)


if __name__ == "__main__":
    main()
