"""Which tokenizers the page compares, and the one-click keyword vocabulary."""

import streamlit as st

from annotations.errors import UserError
from annotations.store.project import Project
from annotations.store.tasks import list_tasks
from kbert_core import hub
from kbert_core.vocab.build import Target, build_from_keywords
from kbert_core.vocab.folder import VocabularyInfo, free_name, list_vocabularies
from kbert_core.vocab.keywords import propose_keywords, with_capitals
from pages.server.errors import handling_errors
from pages.widgets.common import plain
from pages.widgets.vocab import cache
from pages.widgets.vocab.cache import Entry

TABS = SIDE_BY_SIDE, ALL_REPORTS, VOCABULARIES, BUILD = (
    "Side by side",
    "All reports",
    "Your vocabularies",
    "Build a vocabulary",
)
TAB, COMPARED, INSPECTED = "tab", "tokenizers_compared", "tokenizers_inspected"
_NEWS = "tokenizers_news"
MOST_COMPARED = 6


def announce(info: VocabularyInfo, tab: str) -> None:
    """Show a new vocabulary. It takes a rerun, because a widget that is drawn can no longer be set."""
    st.session_state[_NEWS] = info, tab
    st.rerun()


def choose_tokenizers(project: Project) -> list[Entry]:
    """The chosen tokenizers that are on this machine. Each of the others gets a download button."""
    own = [info.name for info in list_vocabularies(project.vocabularies)]
    _update_choice(own)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        names = st.multiselect(
            "Tokenizers to compare",
            dict.fromkeys([*own, *(model.name for model in hub.CATALOGUE), *st.session_state[COMPARED]]),
            format_func=lambda name: cache.title_of(name, is_vocabulary=name in own),
            key=COMPARED,
            persist_state="session",
            accept_new_options=True,
            max_selections=MOST_COMPARED,
            select_all=False,
            placeholder="Choose, or type a Hugging Face name or a folder",
        )
        clicked = st.button(
            "Add my questions' keywords",
            icon=":material/add:",
            help="Makes a copy of the first tokenizer in which each word of your questions is one piece.",
        )
    entries = [
        entry for name in names if (entry := open_or_offer(project, name, downloadable=name not in own))
    ]
    if clicked:
        with handling_errors():
            announce(_build_keywords(project, entries), SIDE_BY_SIDE)
    return entries


def open_or_offer(project: Project, name: str, *, downloadable: bool = True, key: str = "") -> Entry | None:
    with handling_errors():
        if not downloadable or hub.is_on_machine(name, weights=False):
            return cache.open_entry(project, name)
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.text(f"{hub.title_of(name)} is not on this machine yet.", width="stretch")
            wanted = st.button(
                "Download its tokenizer",
                key=f"download {key} {name}",
                icon=":material/download:",
                help="A few megabytes from huggingface.co. Only the model's name leaves this machine.",
            )
        if wanted:
            with st.spinner("Downloading…"):
                hub.fetch(name, weights=False)
            st.rerun()
    return None


def _update_choice(own: list[str]) -> None:
    state = st.session_state
    if COMPARED not in state:
        # An uncased model is sure to split differently from the default.
        others = [model.name for model in hub.CATALOGUE if "uncased" in model.name]
        second = own[-1:] or [name for name in others if hub.is_on_machine(name, weights=False)][:1]
        state[COMPARED] = [hub.DEFAULT_MODEL, *second]
    if news := state.pop(_NEWS, None):
        info, state[TAB] = news
        state[COMPARED] = list(dict.fromkeys([*state[COMPARED], info.base, info.name]))[-MOST_COMPARED:]
        state[INSPECTED] = info.name
        st.toast(plain(f"Built {info.name}, with {info.added:,} new pieces. Choose it when you train."))


def _build_keywords(project: Project, entries: list[Entry]) -> VocabularyInfo:
    if not entries:
        raise UserError("First choose a model's tokenizer that is on this machine.")
    tasks = list_tasks(project)
    if not any(task.labels for task in tasks if task.kind != "codes"):
        raise UserError("First write your questions, on the Tasks page.")
    parent = project.vocabularies
    target = Target(parent=parent, name=free_name(parent, "keywords"), model=entries[0].model)
    keywords = propose_keywords(target.base, tasks)
    if not keywords:
        raise UserError("Every word of your questions is one piece already.")
    return build_from_keywords(target, with_capitals(keywords))
