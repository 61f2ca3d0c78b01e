from hypothesis import given
from hypothesis import strategies as st

from annotations.records import Task
from annotations.views import find_sentences, hidden_ranges, visible_text

REPORT = (
    "CLINICAL HISTORY:\nRule out rejection.\n\n"
    "FINAL DIAGNOSIS:\nMild fibrosis. The findings in this biopsy are those of acute antibody-\r\n"
    "mediated rejection, grade 2. Seen by Dr. Example on case X-12.\n"
)
TEXTS = st.lists(st.sampled_from(["Mild", "rejection", ". ", "\n", "\r\n", " ", "😀", "DIAGNOSIS:"])).map(
    "".join
)


def seen(**view):
    return " ".join(visible_text(REPORT, Task(name="t", **view)).split())


def test_only_chosen_sections_are_read():
    assert seen(sections=["diagnosis"]).startswith("FINAL DIAGNOSIS: Mild")
    assert seen(sections=["Final diagnosis"]) == seen(sections=["diagnosis"])
    assert seen(sections=["comment"]) == ""


def test_a_phrase_hides_its_whole_sentence_across_a_line_wrap():
    assert "Mild fibrosis. Seen by" in seen(hidden_phrases=["Antibody-mediated reject"])


def test_a_pattern_hides_its_sentence_and_a_title_does_not_end_one():
    assert seen(hidden_patterns=[r"X-\d+"]).endswith("grade 2.")


@given(TEXTS)
def test_sentences_cover_the_text_and_hidden_words_never_show(text):
    assert "".join(text[start:end] for start, end in find_sentences(text)) == text
    task = Task(name="t", hidden_patterns=["rejection"], sections=["diagnosis"])
    edges = [edge for hidden in hidden_ranges(text, task) for edge in hidden]
    assert edges == sorted(set(edges))
    assert "rejection" not in visible_text(text, task)
