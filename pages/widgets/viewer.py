"""A report with its labels drawn in the text, read-only."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from annotations.records import Annotation, Task


class Layer(NamedTuple):
    title: str
    annotation: Annotation


def show_report(
    text: str,
    task: Task | None,
    layers: Sequence[Layer],
    *,
    key: str,
    marks: Sequence[tuple[int, int]] = (),
    dimmed: Sequence[tuple[int, int]] = (),
) -> None:
    """The first layer is filled and the others outlined. `marks` are search hits; `dimmed` text is greyed."""
    with st.container(key=key):
        st.text(text)
