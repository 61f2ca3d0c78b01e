"""Failures inside a page, shown and logged without any report text."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from annotations.errors import UserError, describe_safely
from pages.widgets.common import plain


@contextmanager
def handling_errors() -> Iterator[None]:
    """Wraps every page. Also a decorator for fragments and callbacks, which run outside that wrapper."""
    try:
        yield
    except UserError as error:
        st.error(plain(str(error)))
    except Exception as error:
        print(describe_safely(error), file=sys.stderr, flush=True)
        st.error(
            f"Something went wrong ({type(error).__name__}). Saved work is safe; the terminal shows where."
        )
