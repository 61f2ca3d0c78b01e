import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.sections import find_sections

LINES = [
    "Accession 17",
    "CLINICAL HISTORY: rising creatinine 😀.",
    "FINAL DIAGNOSIS,",
    "KIDNEY, ALLOGRAFT BIOPSY:",
    "Tumor size: none",
    "Light microscopy",
    "Mild fibrosis. Comments: see the",
    "diagnosis",
]


def parts(text):
    return [(section.title, text[section.start : section.end].strip()) for section in find_sections(text)]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n"])
def test_headings_start_sections_and_fields_do_not(newline):
    assert parts(newline.join(LINES)) == [
        ("Clinical history", LINES[1]),
        ("Diagnosis", newline.join(LINES[2:5])),
        ("Microscopic description", f"Light microscopy{newline}Mild fibrosis."),
        ("Comment", f"Comments: see the{newline}diagnosis"),
    ]


def test_a_repeated_heading_continues_its_section():
    text = "Gross Description:\nPart 1\nGross Description: fat\nDiagnosis: benign"
    assert [title for title, _ in parts(text)] == ["Gross description", "Diagnosis"]


def test_unfamiliar_reports_divide_at_capitals():
    assert parts("UUID: 1\nPATIENT NAME: X\nLEFT EYE: clear\nPressure: 12\nRIGHT EYE: hazy") == [
        ("Left eye", "LEFT EYE: clear\nPressure: 12"),
        ("Right eye", "RIGHT EYE: hazy"),
    ]


def test_prose_has_no_sections():
    assert find_sections("The diagnosis is unchanged. Comment") == []


@given(st.lists(st.sampled_from([*LINES, "\n", "\r\n", ". ", " "])).map("".join))
def test_sections_tile_the_text_from_the_first_heading(text):
    sections = find_sections(text)
    assert all(section.start < section.end for section in sections)
    assert [s.end for s in sections] == [*(s.start for s in sections[1:]), len(text)][: len(sections)]
