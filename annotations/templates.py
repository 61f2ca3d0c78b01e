"""Ready-made tasks."""

from annotations.records import Label, Task

REJECTION = "What kind of rejection does the patient show?"
IFTA = "What is the grade of interstitial fibrosis and tubular atrophy (IFTA)?"
FIBROSIS = "What percentage of the cortex is fibrotic?"


def transplant_biopsy(name: str = "banff") -> Task:
    """The two questions of the exKidneyBERT paper, and the percentage of fibrosis."""
    return Task(
        name=name,
        guidelines=(
            "Mark the shortest phrase that answers the question about this biopsy, and include any negation. "
            "Leave out the clinical history and earlier biopsies. "
            "Choose no answer only when the report does not say."
        ),
        labels=[
            Label(
                name=REJECTION,
                short_name="Rejection",
                values=["TCMR", "ABMR", "borderline", "no rejection"],
                guidelines=(
                    "Mark each kind that is diagnosed: mixed rejection has one answer for TCMR and one "
                    "for ABMR. A statement that there is none has the value 'no rejection'."
                ),
            ),
            Label(
                name=IFTA,
                short_name="IFTA",
                values=["severe", "moderate", "mild", "minimal", "absent"],
                guidelines="Mark the words that give the grade. 'No significant' has the value 'absent'.",
            ),
            Label(
                name=FIBROSIS,
                short_name="Fibrosis %",
                numeric=True,
                guidelines="Mark the number with its percent sign, and any 'less than' before it.",
            ),
        ],
    )
