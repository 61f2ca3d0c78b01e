"""Terms, texts and strategies that the vocabulary tests share."""

from hypothesis import strategies as st

DRUGS = "timolol atenolol propranolol basiliximab rituximab infliximab tacrolimus sirolimus albumin"
DISEASES = "nephritis arteritis tubulitis glomerulitis fibrosis necrosis sclerosis carcinoma sarcoma"
TERMS = {"Drug": DRUGS.split(), "Disease": [*DISEASES.split(), "interstitial nephritis"]}

_PARTS = [
    *DRUGS.split(),
    *DISEASES.split(),
    *["Timolol", "FIBROSIS", "the", "kidney", "T-cell", "[SEP]", "##", "3.5", "x" * 101],
    *["néphritis", "ne\u0301phritis", "İ", "ß", "한", "腎", "😀", "°", "\x0c", "\u200b", "\xa0", "\0", "_"],
    *[" "] * 20,
    *[". ", ", ", "\n", "\r\n", "\n\n", "\t", "-", "("],
]
awkward_texts = st.lists(st.lists(st.sampled_from(_PARTS), max_size=25).map("".join), max_size=4)


def pieces(tokenizer, text):
    return [tokenizer.piece(index) for index in tokenizer.encode([text])[0].ids]
