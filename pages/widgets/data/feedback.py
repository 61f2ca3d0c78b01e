"""Telling the user what an action did, or would do."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

import streamlit as st

from annotations.errors import UserError
from annotations.formats.batch import Note
from annotations.store.project import Project
from pages.widgets.common import plain

Value = TypeVar("Value")
NOTES_SHOWN = 5000
# Of running text, in pixels.
LINE_WIDTH = 760


def announce(message: str) -> None:
    """Redraw the page, now that the project has changed, with this message at the top."""
    st.session_state["announcement"] = message
    st.session_state["announcements"] = st.session_state.get("announcements", 0) + 1
    st.rerun()


def show_announcement() -> None:
    # Always a container, so that what follows keeps its place on the page.
    with st.container():
        if message := st.session_state.pop("announcement", None):
            st.success(plain(message))


@contextmanager
def showing_mistakes() -> Iterator[None]:
    """Shows a user's mistake in place, and lets the rest of the page go on."""
    try:
        yield
    except UserError as error:
        st.error(plain(str(error)))
    except OSError as error:
        st.error(f"A file could not be read or written: {plain(error.strerror or type(error).__name__)}.")


def remembered(slot: str, inputs: object, work: Callable[[], Value]) -> Value:
    """The last result in `slot`, worked out again if its inputs have changed."""
    if slot not in st.session_state or st.session_state[slot][0] != inputs:
        st.session_state[slot] = inputs, work()
    value: Value = st.session_state[slot][1]
    return value


def show_notes(notes: dict[str, list[Note]]) -> None:
    rows = [
        {"What": what, "Where": note.where, "Why": note.reason}
        for what, found in notes.items()
        for note in found
    ]
    if rows:
        st.dataframe(rows[:NOTES_SHOWN], hide_index=True, height=230 if len(rows) > 6 else "content")
    if len(rows) > NOTES_SHOWN:
        st.caption(f"The first {NOTES_SHOWN:,} of {len(rows):,}. `kbert import --dry-run --json` lists all.")


def local_time(at: datetime) -> str:
    return f"{at.astimezone():%d %b %Y, %H:%M:%S}"


def confirmed(label: str, warning: str, action: str, *, key: str) -> bool:
    """A button that says what will happen, and asks again."""
    # A new key after each action closes the popover.
    with st.popover(label, key=f"{key}-ask-{st.session_state.get('announcements', 0)}"):
        st.markdown(warning, width=320)
        return st.button(action, type="primary", key=f"{key}-confirm")


def show_tabs(project: Project, parts: Mapping[str, Callable[[Project], None]], *, key: str) -> None:
    """Only the open tab is worked out, because some of them read every report.

    `key` names it in the address. Each page needs its own: a link loses one that the last page used.
    """
    tabs = st.tabs(list(parts), key=key, on_change="rerun", bind="query-params")
    for tab, show in zip(tabs, parts.values(), strict=True):
        if tab.open:
            with tab:
                show(project)
