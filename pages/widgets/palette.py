"""One colour for each label, the same on every page."""

from annotations.records import Label

# Okabe and Ito's colour-blind-safe set, then further hues from Paul Tol's.
PALETTE = (
    *("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00"),
    *("#c9bd2e", "#aa4499", "#44aa99", "#999933", "#8877dd", "#ee8866"),
)
PRIMARY = "#0072b2"


def colour_of(label: Label) -> str:
    return PALETTE[(label.colour or 0) % len(PALETTE)]
