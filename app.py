"""KBERT Studio. Start it with `kbert serve PROJECT`, or `streamlit run app.py -- PROJECT`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from pages.server.editor_routes import ROUTES
from pages.server.errors import handling_errors
from pages.server.guard import Guard
from pages.server.settings import enforce_privacy
from pages.server.startup import announce

ICON = Path(__file__).parent / "pages" / "widgets" / "icon.svg"
PAGES = {
    "overview": "home",
    "reports": "description",
    "tasks": "help",
    "label": "ink_highlighter",
    "tokenizers": "content_cut",
    "train": "model_training",
    "results": "analytics",
    "project": "folder_managed",
}


def main() -> None:
    st.set_page_config(page_icon=ICON, layout="wide", initial_sidebar_state=200)
    st.logo(ICON)
    page = st.navigation(
        [
            st.Page(f"pages/{name}.py", title=name.title(), icon=f":material/{icon}:")
            for name, icon in PAGES.items()
        ]
    )
    st.set_page_config(page_title=f"{page.title} · KBERT Studio")
    st.html("<style>[data-testid=stMainBlockContainer] { padding: 3.5rem 2.5rem 2rem; }</style>")
    with handling_errors():
        page.run()


enforce_privacy()
# A function, not a script: beside a folder named pages, Streamlit would otherwise run a page without `main`.
app = st.App(main, routes=ROUTES, middleware=[Middleware(Guard)], lifespan=announce)
