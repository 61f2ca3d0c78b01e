"""Reports: import, browse, split and export them."""

import streamlit as st

from annotations.store.reports import count_by_split
from pages.server.settings import current_project
from pages.widgets.data import browser, exporter, importer, splitter
from pages.widgets.data.feedback import show_announcement, show_tabs

project = current_project()

st.title("Reports")
show_announcement()
if count_by_split(project):
    show_tabs(
        project,
        {"Browse": browser.show, "Import": importer.show, "Split": splitter.show, "Export": exporter.show},
        key="view",
    )
else:
    st.markdown("Start with your reports. You will see how they read before anything is saved.")
    importer.show(project)
