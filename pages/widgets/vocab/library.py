"""What each of the project's vocabularies would do to the reports."""

import streamlit as st

from annotations.store.project import Project
from kbert_core import hub
from kbert_core.vocab.decisions import TIE, contested_words, wins
from kbert_core.vocab.folder import VocabularyInfo, delete_vocabulary, list_vocabularies
from kbert_core.vocab.impact import LISTED_WORDS, Change, Impact
from kbert_core.vocab.k_tokeniser import KTokeniser
from pages.server.errors import handling_errors
from pages.widgets.common import plain
from pages.widgets.vocab import cache, chooser
from pages.widgets.vocab.cache import Sample
from pages.widgets.vocab.overview import largest, require_sample, words_by_label
from pages.widgets.vocab.reasons import candidate_columns
from pages.widgets.vocab.tables import bars, spaced, table

KINDS = {"keywords": "Keywords", "corpus": "Words from your reports", "k-tokeniser": "A K-tokeniser"}
DISTINCT_HELP = "Each spelling counts once, however often it occurs."


def show(project: Project) -> None:
    infos = {info.name: info for info in list_vocabularies(project.vocabularies)}
    if not infos:
        st.info(
            f"You have no vocabulary yet. Add your questions' keywords above, or open **{chooser.BUILD}**."
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Vocabulary", list(infos)[::-1], key=chooser.INSPECTED, persist_state="session")
        with st.popover("Delete", icon=":material/delete:", key=f"delete {name}"):
            st.write("Runs that used it keep their own copy.")
            st.button("Delete this vocabulary", on_click=_delete, args=(project, name))
    _describe(infos[name])
    entry, sample = cache.open_entry(project, name), require_sample(project)
    _impact(cache.impact(entry, sample), sample)
    if isinstance(entry.tokenizer, KTokeniser):
        _winners(project, entry.tokenizer, sample)


@handling_errors()
def _delete(project: Project, name: str) -> None:
    delete_vocabulary(project.vocabularies, name)
    st.session_state[chooser.COMPARED] = [each for each in st.session_state[chooser.COMPARED] if each != name]
    del st.session_state[chooser.INSPECTED]


def _describe(info: VocabularyInfo) -> None:
    facts = f"{KINDS[info.kind]} for {hub.title_of(info.base)}. New pieces start from {info.init} embeddings."
    if info.from_reports:
        facts += " The pieces come from your reports, so read them before you share a model that has them."
    st.caption(plain(facts))
    if info.unsplit_reports:
        st.warning(
            f"It was built from {info.unsplit_reports:,} reports that had no split, so some may become test "
            "reports. For scores that you will publish, split the reports first and build it again."
        )


def _impact(impact: Impact, sample: Sample) -> None:
    with st.container(horizontal=True):
        st.metric(
            "Tokens saved", f"{1 - impact.tokens_after / max(impact.tokens_before, 1):.1%}", border=True
        )
        st.metric("Words changed", f"{impact.changed_words:,}", help=DISTINCT_HELP, border=True)
        st.metric("Words made longer", f"{impact.lengthened_words:,}", help=DISTINCT_HELP, border=True)
        st.metric("Reports made longer", f"{impact.longer_texts:,}", border=True)
        st.metric(
            "Pieces never used",
            f"{len(impact.unused):,} of {len(impact.uses):,}",
            help="A model learns nothing about a new piece that never occurs in your reports.",
            border=True,
        )
    st.caption(sample.description)
    views = ["What it changes", "What it lengthens", "New pieces in use", "Never used"]
    view = st.segmented_control("Show", views, default=views[0], required=True, label_visibility="collapsed")
    if view == views[0]:
        _changes(impact.changed, "It changes no word of your reports.")
    elif view == views[1]:
        _changes(impact.lengthened, "It makes no word of your reports longer.")
    else:
        uses = {piece: times for piece, times in impact.uses.items() if bool(times) == (view == views[2])}
        pieces = sorted(uses, key=lambda piece: -uses[piece])
        table({"Piece (## continues a word)": pieces, "Times": [uses[piece] for piece in pieces]})


def _changes(changes: list[Change], otherwise: str) -> None:
    if not changes:
        st.info(otherwise)
        return
    table(
        {
            "Word": [change.word for change in changes],
            "Before": [spaced(change.before) for change in changes],
            "After": [spaced(change.after) for change in changes],
            "Times": [change.occurrences for change in changes],
        }
    )
    if len(changes) == LISTED_WORDS:
        st.caption(f"The commonest {LISTED_WORDS} are listed.")


def _winners(project: Project, tokenizer: KTokeniser, sample: Sample) -> None:
    st.subheader("Which list of terms wins, by label")
    groups = largest(words_by_label(project, sample))
    contested = {label: contested_words(tokenizer, sample.corpus, places) for label, places in groups.items()}
    won = {label: wins(decisions) for label, decisions in contested.items() if decisions}
    if not won:
        st.caption("Label some reports to see this. Only labelled words that the model splits are counted.")
        return
    st.caption(
        "Among the labelled words that the model splits. Base is the model's own split. "
        "The table gives each split's entropy in brackets, and the lowest wins."
    )
    names = [*tokenizer.pool.names, *([TIE] if any(each[TIE] for each in won.values()) else [])]
    shares = {name: [each[name] / each.total() for each in won.values()] for name in names}
    bars(list(won), shares, axis="Share of split words", style=".0%", stacked=True)
    decisions = contested[st.selectbox("Words labelled", list(won))][:LISTED_WORDS]
    table({**candidate_columns([word for word, _ in decisions]), "Times": [times for _, times in decisions]})
