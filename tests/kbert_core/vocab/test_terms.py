import gzip

import openpyxl
import pytest

from annotations.errors import UserError
from kbert_core.vocab.terms import read_terms

NAMES = ["Timolol", "Sjögren syndrome", "nephritis, acute"]
OBO = r"""format-version: 1.2

[Term]
id: X:1
name: Timolol ! a comment
synonym: "Sjögren syndrome" EXACT []
synonym: "dry eyes" RELATED []

[Term]
name: obsolete thing
is_obsolete: true

[Term]
name: nephritis\, acute

[Typedef]
name: part of
"""
FILES = {
    "list.txt": "Timolol\r\n\r\n  Sjögren  syndrome\r\nnephritis, acute\r\nTimolol".encode("cp1252"),
    "headed.txt": "Name\n----\nTimolol\nSjögren syndrome\nnephritis, acute\n".encode(),
    "one column.csv": 'sep=;\nMy list\n\nTerm\n"Timolol"\nSjögren syndrome\nnephritis, acute\n'.encode(),
    "titled.txt": 'My list\nid,name\n1,Timolol\n2,Sjögren syndrome\n3,"nephritis, acute"'.encode(),
    "bare.csv": 'Timolol\nSjögren syndrome\n"nephritis, acute"\n'.encode(),
    "titled.csv": "My terms;\n;\nCode;Drug name\n1;Timolol\n2;Sjögren syndrome\n3;nephritis, acute".encode(),
    "drugbank.csv.gz": gzip.compress(
        'ID,Common name,Synonyms\n1,Timolol,"Timolol | Sjögren syndrome | nephritis, acute"\n'.encode()
    ),
    "excel.txt": "id\tlabel\n1\tTimolol\n2\tSjögren syndrome\n3\tnephritis, acute".encode("utf-16"),
    "ontology.obo": OBO.replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_lists_tables_and_ontologies(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert read_terms(tmp_path / name, "Any") == NAMES


def test_a_term_that_holds_a_heading_is_not_a_header(tmp_path):
    (tmp_path / "list.txt").write_text("pregnancy, term\nfever")
    assert read_terms(tmp_path / "list.txt", "Any") == ["pregnancy, term", "fever"]


def test_a_workbook_and_a_named_column(tmp_path):
    book = openpyxl.Workbook()
    for row in [("code", "wording"), *enumerate(NAMES)]:
        book.active.append(row)
    book.save(tmp_path / "terms.xlsx")
    with pytest.raises(UserError, match="no column headed"):
        read_terms(tmp_path / "terms.xlsx", "Any")
    assert read_terms(tmp_path / "terms.xlsx", "Any", column="Wording") == NAMES


def test_a_one_column_workbook_with_a_title(tmp_path):
    book = openpyxl.Workbook()
    for name in ["My list", "Name", *NAMES]:
        book.active.append([name])
    book.save(tmp_path / "terms.xlsx")
    assert read_terms(tmp_path / "terms.xlsx", "Any") == NAMES


def conso(concept, name, language="ENG", suppressed="N"):
    return f"{concept}|{language}|P|L1|PF|S1|Y|A1||||MSH|PT|D1|{name}|0|{suppressed}|256|\n"


@pytest.fixture
def umls(tmp_path):
    rows = [
        conso("C1", "timolol"),
        conso("C1", "timololum", language="LAT"),
        conso("C1", "old name", suppressed="O"),
        conso("C2", "aspirin 81 mg"),
        conso("C3", "nephritis"),
        conso("C4", "fever"),
        conso("C5", "sarcoma"),
    ]
    (tmp_path / "MRCONSO.RRF").write_text("".join(rows))
    types = ["T121|A|Pharmacologic Substance", "T200|A|Clinical Drug", "T047|B|Disease or Syndrome"]
    types += ["T184|A|Sign or Symptom", "T191|B|Neoplastic Process"]
    lines = "".join(f"C{number}|{each}|AT1|256|\n" for number, each in enumerate(types, 1))
    (tmp_path / "MRSTY.RRF.gz").write_bytes(gzip.compress(lines.encode()))
    return tmp_path / "MRCONSO.RRF"


def test_umls_by_preset_name_and_code(umls):
    assert read_terms(umls, "Drug") == ["timolol", "aspirin 81 mg"]
    assert read_terms(umls, "disease") == ["nephritis", "fever"]
    assert read_terms(umls, "Neoplastic Process") == ["sarcoma"]
    assert read_terms(umls, "Disease+T191") == ["nephritis", "fever", "sarcoma"]


def test_umls_mistakes(umls):
    with pytest.raises(UserError, match="no semantic type 'tumour'"):
        read_terms(umls, "Drug+Tumour")
    with pytest.raises(UserError, match="line 1: expected 18 fields"):
        read_terms(umls.with_name("MRSTY.RRF.gz"), "Drug")
    umls.with_name("MRSTY.RRF.gz").unlink()
    with pytest.raises(UserError, match=r"needs MRSTY\.RRF"):
        read_terms(umls, "Drug")


def test_rxnorm_needs_no_types(tmp_path):
    (tmp_path / "RXNCONSO.RRF").write_text(conso(10600, "timolol") + conso(3, "gone", suppressed="Y"))
    assert read_terms(tmp_path / "RXNCONSO.RRF", "Medicine") == ["timolol"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.txt", b"\n \n", "holds no terms"),
        ("terms.owl", b"<rdf/>", "not a term list"),
        ("cut.RRF.gz", gzip.compress(conso(1, "x").encode())[:-9], "damaged"),
        ("absent.RRF", None, "No such file"),
    ],
)
def test_bad_files(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_terms(tmp_path / name, "Drug")
