"""Synthetic transplant biopsy reports with their answers. No patient is behind any of them."""

import random
import re
import textwrap
from dataclasses import dataclass

from annotations.records import Annotation, Report, Span
from annotations.templates import FIBROSIS, IFTA, REJECTION

AUTHOR = "synthetic"
# In a sentence, {{...}} is the answer. It is lifted out once the lines are wrapped.
_ANSWER = re.compile("\x02(.*?)\x03", re.DOTALL)

_REJECTIONS = {
    "TCMR": (
        "{{Acute T-cell mediated rejection}}, Banff grade GRADE.",
        "{{Acute cellular rejection}} (Banff GRADE).",
        "Findings are diagnostic of {{T-cell mediated rejection}}, type GRADE.",
        "{{Chronic active T-cell mediated rejection}}.",
        "Tubulointerstitial inflammation consistent with {{acute TCMR}}.",
    ),
    "ABMR": (
        "{{Active antibody-mediated rejection}}, C4d positive.",
        "{{Chronic active antibody-mediated rejection}} with transplant glomerulopathy.",
        "Microvascular inflammation, consistent with {{antibody mediated rejection}}.",
        "Features of {{acute humoral rejection}}; correlate with donor-specific antibodies.",
    ),
    "borderline": (
        "{{Borderline changes}}, suspicious for acute T-cell mediated rejection.",
        "Focal tubulitis, in the Banff {{borderline}} category.",
        "{{Borderline infiltrates}}.",
    ),
    "no rejection": (
        "{{No evidence of acute rejection}}.",
        "{{Negative for rejection}}.",
        "There is {{no evidence of T-cell or antibody-mediated rejection}}.",
        "{{Rejection is not identified}}.",
        "{{No diagnostic features of rejection}} are seen.",
    ),
}
_GRADED_IFTA = (
    "{{WORD}} interstitial fibrosis and tubular atrophy",
    "Interstitial fibrosis and tubular atrophy, {{WORD}}",
    "{{WORD}} IFTA",
    "Tubular atrophy and interstitial fibrosis are {{WORD}}",
    "Chronic tubulointerstitial damage is {{WORD}}",
)
_ABSENT_IFTA = (
    "{{No significant}} interstitial fibrosis or tubular atrophy",
    "Interstitial fibrosis and tubular atrophy are {{absent}}",
    "IFTA is {{not identified}}",
)
_GRADE_WORDS = {
    "severe": ("severe", "severe", "marked", "extensive"),
    "minimal": ("minimal", "minimal", "trace"),
}
_PERCENTS = {
    "minimal": (3, 4, 5),
    "mild": (10, 15, 20, 25),
    "moderate": (30, 35, 40, 45),
    "severe": (55, 60, 70, 80),
}
_AMOUNTS = (
    "Trichrome stain shows fibrosis in about {{N%}} of the cortex.",
    "Scarring involves {{N%}} of the sampled cortex.",
    "The cortical fibrosis is estimated at {{N%}}.",
)
_HISTORIES = (
    "Rising creatinine, N months after a deceased donor transplant.",
    "Protocol biopsy at N months.",
    "Living donor graft, with new proteinuria. Rule out rejection.",
    "Treated for acute cellular rejection N months ago.",
    "Delayed graft function. An earlier biopsy showed mild IFTA.",
    "Creatinine up N0% from baseline; new donor-specific antibody.",
)
_OTHER_DIAGNOSES = (
    "Acute tubular injury, WORD.",
    "WORD arteriolar hyalinosis.",
    "Recurrent IgA nephropathy.",
    "Polyomavirus nephropathy (SV40 positive).",
    "WORD arteriosclerosis, probably from the donor.",
)
_DESCRIPTIONS = (
    "Arteries show WORD intimal thickening.",
    "There is no endarteritis or thrombotic microangiopathy.",
    "Inflammation covers N% of the unscarred interstitium.",
    "No viral inclusions are seen.",
    "Tubules show WORD epithelial flattening.",
)


@dataclass(frozen=True)
class _Sentence:
    text: str
    question: str = ""
    value: str | None = None


def synthetic_reports(count: int, task: str, *, seed: int = 0) -> list[Report]:
    """Every one has its answers for the transplant biopsy template."""
    chance = random.Random(seed)
    reports, patient = [], 0
    for number in range(1, count + 1):
        patient += number == 1 or chance.random() < 0.75
        text, spans = _write(chance)
        unanswered = [
            name for name in (REJECTION, IFTA, FIBROSIS) if all(span.label != name for span in spans)
        ]
        meta = {"site": chance.choice(("North", "South", "East")), "year": str(chance.randint(2019, 2024))}
        reports.append(
            Report(
                id=f"SYN-{number:04}",
                text=text,
                group=f"P{patient:04}",
                meta=meta | {"origin": "synthetic"},
                annotations=[Annotation(task=task, author=AUTHOR, spans=spans, no_answer=unanswered)],
            )
        )
    return reports


def _write(chance: random.Random) -> tuple[str, list[Span]]:
    sections = _sections(chance)
    width, shouting, listed = chance.choice((60, 72, 80, 400)), chance.random() < 0.15, chance.random() < 0.6
    blocks, answered = ["SYNTHETIC REPORT"], []
    for title, sentences in sections.items():
        lines = [sentence.text.replace("{{", "\x02").replace("}}", "\x03") for sentence in sentences]
        if "diagnosis" in title.lower():
            lines = [f"{'- ' if listed else ''}{line.upper() if shouting else line}" for line in lines]
        paragraphs = lines if listed and "diagnosis" in title.lower() else [" ".join(lines)]
        blocks.append("\n".join([f"{title.upper()}:", *(textwrap.fill(part, width) for part in paragraphs)]))
        answered += [sentence for sentence in sentences if sentence.question]
    marked = "\n\n".join(blocks)
    spans = []
    for n, (match, sentence) in enumerate(zip(_ANSWER.finditer(marked), answered, strict=True)):
        start = match.start() - 2 * n
        end = start + len(match[1])
        spans.append(
            Span(
                id=f"s{n + 1}",
                label=sentence.question,
                text=match[1],
                value=sentence.value,
                start=start,
                end=end,
            )
        )
    return _ANSWER.sub(r"\1", marked), spans


def _sections(chance: random.Random) -> dict[str, list[_Sentence]]:
    def say(
        wording: str, question: str = "", value: str | None = None, word: str = "", n: int = 0
    ) -> _Sentence:
        text = wording.replace("WORD", word or chance.choice(("mild", "moderate", "severe")))
        text = text.replace("GRADE", chance.choice(("IA", "IB", "IIA")))
        text = re.sub(r"\bN(?=\b|0)", str(n or chance.randint(2, 9)), text)
        return _Sentence(re.sub(r"[a-zA-Z]", lambda first: first[0].upper(), text, count=1), question, value)

    outcomes = [["TCMR"], ["ABMR"], ["TCMR", "ABMR"], ["borderline"], ["no rejection"], []]
    (kinds,) = chance.choices(outcomes, (22, 17, 7, 14, 32, 8))
    (grade,) = chance.choices(
        ("severe", "moderate", "mild", "minimal", "absent", None), (14, 20, 26, 14, 15, 11)
    )
    diagnosis = [say(chance.choice(_REJECTIONS[kind]), REJECTION, kind) for kind in kinds]
    description = [say(wording) for wording in chance.sample(_DESCRIPTIONS, chance.randint(1, 2))]
    if grade:
        wording = chance.choice(_ABSENT_IFTA if grade == "absent" else _GRADED_IFTA)
        word = chance.choice(_GRADE_WORDS.get(grade, (grade,)))
        (diagnosis if chance.random() < 0.75 else description).append(say(f"{wording}.", IFTA, grade, word))
    if grade in _PERCENTS and chance.random() < 0.75:
        percent = chance.choice(_PERCENTS[grade])
        description.append(say(chance.choice(_AMOUNTS), FIBROSIS, str(percent), n=percent))
    diagnosis += map(say, chance.sample(_OTHER_DIAGNOSES, chance.randint(0 if diagnosis else 1, 2)))
    chance.shuffle(description)
    glomeruli = f"There are {chance.randint(7, 32)} glomeruli, {chance.randint(0, 5)} globally sclerosed."
    sections = {
        "Clinical history": [say(chance.choice(_HISTORIES))],
        chance.choice(("Diagnosis", "Final diagnosis")): diagnosis,
        chance.choice(("Microscopic description", "Light microscopy")): [_Sentence(glomeruli), *description],
    }
    if chance.random() < 0.6:
        sections["Banff scores"] = [_Sentence(_banff_scores(chance, kinds, grade))]
    return sections


def _banff_scores(chance: random.Random, kinds: list[str], grade: str | None) -> str:
    cellular = chance.randint(2, 3) if "TCMR" in kinds else int("borderline" in kinds)
    humoral = chance.randint(1, 3) if "ABMR" in kinds else 0
    chronic = {"severe": 3, "moderate": 2, "mild": 1}.get(grade or "", 0)
    return f"i{cellular} t{cellular} g{humoral} ptc{humoral} ci{chronic} ct{chronic}"
