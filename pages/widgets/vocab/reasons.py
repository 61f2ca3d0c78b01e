"""A K-tokeniser's threshold, and why it split a text as it did."""

from collections.abc import Sequence

import streamlit as st

from annotations.store.project import Project
from kbert_core.vocab.build import copy_with_threshold
from kbert_core.vocab.decisions import SentenceDecision, WordDecision, decide_sentences
from kbert_core.vocab.folder import free_name
from kbert_core.vocab.k_tokeniser import KTokeniser, Sentences
from pages.server.errors import handling_errors
from pages.widgets.vocab import cache, chooser
from pages.widgets.vocab.cache import Entry
from pages.widgets.vocab.tables import number, spaced, table

PAPER_THRESHOLDS = (0, 0.035, 0.065, 1)
THRESHOLD_HELP = (
    "A sentence goes back to the model's own split when the new pieces would shorten it by more than "
    "this share. At 0 every sentence goes back, and at 1 only those that would grow."
)


def try_threshold(project: Project, entry: Entry) -> Entry:
    """A slider for a K-tokeniser, and the entry at the slider's threshold."""
    if not isinstance(entry.tokenizer, KTokeniser) or (saved := entry.tokenizer.threshold) is None:
        return entry
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        key = f"threshold {entry.stamp}"
        threshold = st.slider(
            "Threshold", 0.0, 1.0, float(saved), 0.005, "%.3f", key=key, help=THRESHOLD_HELP
        )
        copy = st.button("Save as a copy", key=f"copy {key}", disabled=threshold == saved)
    if copy:
        with handling_errors():
            name = free_name(project.vocabularies, f"{entry.name[:45].strip()} at {threshold:g}")
            info = copy_with_threshold(project.vocabularies, entry.name, name, threshold)
            chooser.announce(info, chooser.SIDE_BY_SIDE)
    return entry.with_threshold(threshold)


def explain(project: Project, entry: Entry, text: str) -> None:
    assert isinstance(entry.tokenizer, KTokeniser)
    sentences = decide_sentences(entry.tokenizer, text)
    st.caption(
        "Each list of terms proposes a split of each word, and so does the model itself (Base). "
        "The one with the rarest pieces has the lowest entropy, in brackets, and wins. Then each sentence "
        "is checked against the threshold."
    )
    words = [(place, word) for place, each in enumerate(sentences, 1) for word in each.words]
    if not st.toggle("Also the words on which all agree", key=f"all words {entry.name}"):
        words = [
            (place, word) for place, word in words if len({tuple(c.pieces) for c in word.candidates}) > 1
        ]
    if words:
        table(
            {
                **candidate_columns([word for _, word in words]),
                "Sentence": [
                    f"{place}, {'reverted' if sentences[place - 1].reverted else 'kept'}"
                    for place, _ in words
                ],
            }
        )
    table(
        {
            "Sentence": range(1, len(sentences) + 1),
            "Text": [" ".join(each.text.split()) for each in sentences],
            "Base tokens": [each.base_pieces for each in sentences],
            "New tokens": [each.k_pieces for each in sentences],
            "Saving": [each.saving for each in sentences],
            "Outcome": [_outcome(each) for each in sentences],
        },
        {"Saving": number("%.3f"), "Text": st.column_config.TextColumn(width="large")},
    )
    if entry.tokenizer.threshold is not None and (sample := cache.open_sample(project)):
        _count_changed(cache.proposal(entry, sample).sentences, entry.tokenizer.threshold)


def _count_changed(sentences: Sentences, threshold: float) -> None:
    st.caption(f"Sentences that keep a new split, of the {len(sentences.differs):,} in your reports:")
    with st.container(horizontal=True):
        for each in sorted({*PAPER_THRESHOLDS, threshold}):
            label = f"At {each:g} (the slider)" if each == threshold else f"At {each:g}"
            st.metric(label, f"{int(sentences.changed(each).sum()):,}", border=True)


def candidate_columns(words: Sequence[WordDecision]) -> dict[str, list[str]]:
    columns = {"Word": [word.word for word in words]}
    for word in words:
        for each in word.candidates:
            # Narrower than in other tables, since several splits share a row.
            split = spaced(each.pieces).replace(" ", "")
            columns.setdefault(f"{each.member} split", []).append(f"{split}  ({each.entropy:.3g})")
    return columns | {
        "Winner": [" = ".join(word.winners) for word in words],
        "Why": [word.reason for word in words],
    }


def _outcome(sentence: SentenceDecision) -> str:
    if not sentence.differs:
        return "Same as base"
    if not sentence.reverted:
        return "Keeps the new split"
    return "Reverted: it grew" if sentence.saving < 0 else "Reverted: over the threshold"
