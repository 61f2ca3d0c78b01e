import io

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from annotations.formats.batch import ReadOptions
from annotations.formats.reading import read_batch
from tests.annotations.samples import HOSPITAL, read, zipped


def word_file():
    document, stream = docx.Document(), io.BytesIO()
    paragraph = document.add_paragraph("DIAGNOSIS:\t")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>mild</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>severe</w:t></w:r></w:ins>"))
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "ci", "2"
    document.save(stream)
    return stream.getvalue()


def pdf_file(*pages):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, stream = PdfWriter(), io.BytesIO()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, drawing = writer.add_blank_page(300, 300), ContentStream(None, writer)
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        drawing.set_data(f"BT /F1 12 Tf 20 200 Td ({text}) Tj ET".encode())
        page.replace_contents(drawing)
    writer.write(stream)
    return stream.getvalue()


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_or_archive_of_documents(packed, tmp_path):
    files = {
        "train/001.txt": "Sjögren, 3 µm\r\nsecond line".encode("cp1252"),
        "test/002.docx": word_file(),
        "003.pdf": pdf_file("Page one", "Page two"),
        "scan.pdf": pdf_file(""),
        "logo.png": b"\x89PNG",
        "__MACOSX/._003.pdf": b"\0",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    batch = read("all.zip", zipped(files)) if packed else read_batch([tmp_path], ReadOptions())
    assert {report.id: (report.split, report.text) for report in batch.reports} == {
        "001": ("train", "Sjögren, 3 µm\r\nsecond line"),
        "002": ("test", "DIAGNOSIS:\tsevere\nci\t2"),
        "003": (None, "Page one\nPage two"),
    }
    reasons = {note.where: note.reason for note in batch.set_aside}
    assert reasons.keys() == {"logo.png", "scan.pdf"}
    assert "no text layer" in reasons["scan.pdf"]


def test_files_of_one_name_keep_their_folders_in_their_ids():
    batch = read("a.zip", zipped({"p1/report.txt": "one", "p2/report.txt": "two"}))
    assert [report.id for report in batch.reports] == ["p1/report", "p2/report"]


def test_a_table_inside_an_archive_inside_an_archive():
    assert len(read("a.zip", zipped({"b.zip": zipped({"c.csv": HOSPITAL})})).reports) == 3


def test_a_report_with_tabs_is_not_taken_for_a_table():
    text = "Patient:\tAda\nSite:\tleft kidney\n\nDIAGNOSIS\nMild atrophy, no rejection.\n"
    assert [report.text for report in read("r1.txt", text).reports] == [text]


@pytest.mark.parametrize("named", ["r1.TXT", "r1.ann"])
def test_either_half_of_a_brat_pair_brings_the_other(named, tmp_path):
    (tmp_path / "r1.TXT").write_text("Mild atrophy")
    (tmp_path / "r1.ann").write_text("T1\tGrade 0 4\tMild\n")
    (report,) = read_batch([tmp_path / named], ReadOptions()).reports
    assert report.annotations[0].spans[0].text == "Mild"
