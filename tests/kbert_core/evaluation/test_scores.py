import random

import pytest
from scipy.stats import binomtest
from sklearn import metrics

from annotations.records import Annotation, Label, Relation, Report, Span, Task
from kbert_core.evaluation.classes import precision_recall_curve
from kbert_core.evaluation.counts import Case, wilson
from kbert_core.evaluation.scoring import break_down, evaluate

TEXT = "Mild focal fibrosis, C4d+ and C4d-, no rejection, mild again, 15 or 1.5%"
QUESTIONS = Task(name="t", labels=[Label(name="q", values=["mild", "absent"]), Label(name="n", numeric=True)])
ENTITIES = Task(
    name="t",
    kind="entities",
    labels=[Label(name="A"), Label(name="B")],
    relation_types=[Label(name="r"), Label(name="s")],
)


def span(words, label="q", value=None):
    start = TEXT.index(words)
    return Span(id=words, label=label, start=start, end=start + len(words), value=value)


def cases(*pairs):
    return [Case(Report(id=str(n), text=TEXT, meta={"site": n % 2}), *pair) for n, pair in enumerate(pairs)]


def said(*spans):
    return Annotation(spans=list(spans), no_answer=[] if spans else ["q"])


@pytest.mark.parametrize(
    ("gold", "predicted", "right"),
    [("Mild", "mild", True), ("C4d+", "C4d-", False), ("15", "1.5", False), ("fibrosis", " fibrosis", True)],
)
def test_exact_match_ignores_only_case_and_outer_space(gold, predicted, right):
    summary = evaluate("answers", QUESTIONS, cases((said(span(gold)), said(span(predicted))))).summary
    assert summary["exact_match"] == right


def test_answers_by_hand():
    mild, none = span("Mild", value="mild"), span("no rejection", value="absent")
    result = evaluate(
        "answers",
        QUESTIONS,
        cases(
            (said(mild), said(mild)),
            (said(none), said(span("rejection", value="absent"))),
            (said(mild), said()),
            (said(), said(mild)),
            (said(), said()),
        ),
    )
    expected = {
        "precision": 1 / 3,
        "recall": 1 / 3,
        "exact_match": 2 / 5,
        "exact_match_answerable": 1 / 3,
        "no_answer_accuracy": 1 / 2,
        "value_accuracy": 3 / 5,
        # The miss counts, as 0.
        "character_overlap": (1 + 9 / 12 + 0) / 3,
        "word_overlap": (1 + 1 / 2 + 0) / 3,
    }
    assert {name: result.labels["q"][name] for name in expected} == pytest.approx(expected)
    assert "n" not in result.labels, "a question that nobody has read is not scored"
    row = result.values["q"]["mild"]
    assert (row["precision"], row["recall"], row["specificity"], row["support"]) == (1 / 2, 1 / 2, 2 / 3, 2)
    assert result.confusions["q"] == {
        ("mild", "mild"): ["0"],
        ("absent", "absent"): ["1"],
        ("mild", None): ["2"],
        (None, "mild"): ["3"],
        (None, None): ["4"],
    }
    assert result.mistakes == {
        "1": [("q", "wrong boundary")],
        "2": [("q", "missed")],
        "3": [("q", "spurious")],
    }


def test_any_gold_mention_is_right_but_only_the_first_prediction_counts():
    gold = said(span("Mild"), span("fibrosis"))
    pairs = cases((gold, said(span("fibrosis"))), (gold, said(span("focal"), span("Mild"))))
    assert evaluate("answers", QUESTIONS, pairs).summary["f1"] == 0.5


def test_an_overlong_answer_overlaps_fully_but_is_imprecise():
    summary = evaluate("answers", QUESTIONS, cases((said(span("Mild")), said(span("Mild focal"))))).summary
    assert (summary["character_overlap"], summary["character_precision"], summary["f1"]) == (1, 0.4, 0)


def test_a_number_is_right_whatever_its_evidence():
    pair = (said(span("1.5%", "n")), said(span("1.5", "n")))
    assert evaluate("answers", QUESTIONS, cases(pair)).summary["value_accuracy"] == 1


def test_entity_errors_are_sorted():
    gold = said(span("Mild", "A"), span("focal fibrosis", "A"), span("C4d+", "A"), span("rejection", "B"))
    predicted = said(span("Mild", "A"), span("fibrosis", "A"), span("C4d+", "B"), span("again", "B"))
    result = evaluate("entities", ENTITIES, cases((gold, predicted)))
    assert (result.summary["f1"], result.summary["overlap_f1"]) == (1 / 4, 2 / 4)
    assert sorted(result.mistakes["0"]) == [
        ("A", "wrong boundary"),
        ("A", "wrong type"),
        ("B", "missed"),
        ("B", "spurious"),
    ]
    assert (result.labels["A"]["precision"], result.labels["A"]["recall"]) == (1 / 2, 1 / 3)


def test_a_discontinuous_span_is_not_matched_by_its_extent():
    whole = span("Mild focal fibrosis", "A")
    broken = Span(label="A", start=whole.start, end=whole.end, fragments=[(0, 4), (11, 19)])
    assert evaluate("entities", ENTITIES, cases((said(broken), said(whole)))).summary["recall"] == 0


def test_a_relation_needs_its_type_direction_and_entities():
    spans = [span(words, "A") for words in ("Mild", "focal", "fibrosis")]

    def linked(*links):
        return Annotation(
            spans=spans, relations=[Relation(head=h, tail=t, label=name) for h, t, name in links]
        )

    gold = linked(("Mild", "focal", "r"), ("Mild", "fibrosis", "r"), ("focal", "fibrosis", "r"))
    predicted = linked(("Mild", "focal", "r"), ("fibrosis", "Mild", "r"), ("focal", "fibrosis", "s"))
    result = evaluate("relations", ENTITIES, cases((gold, predicted)))
    assert result.summary["f1"] == 1 / 3
    assert sorted(kind for _, kind in result.mistakes["0"]) == ["missed", "spurious", "wrong type"]


def test_class_scores_equal_scikit_learn():
    chance, names = random.Random(0), list("abcde")
    task = Task(name="t", kind="codes", labels=[Label(name=name, chapter="x") for name in names])
    scores = [{name: round(chance.random(), 1) for name in names} for _ in range(80)]
    gold = [[name for name in names if chance.random() < row[name] ** 2] for row in scores]
    given = [[name for name in names if row[name] > 0.6] for row in scores]
    pairs = cases(
        *(
            (Annotation(classes=g), Annotation(classes=p, class_scores=s))
            for g, p, s in zip(gold, given, scores, strict=True)
        )
    )
    summary = evaluate("codes", task, pairs).summary
    truth, guess = ([[name in some for name in names] for some in side] for side in (gold, given))
    for prefix, average in (("", "micro"), ("macro_", "macro"), ("weighted_", "weighted")):
        ours = [summary[prefix + name] for name in ("precision", "recall", "f1")]
        assert ours == pytest.approx(
            metrics.precision_recall_fscore_support(truth, guess, average=average)[:3]
        )
    assert summary["accuracy"] == metrics.accuracy_score(truth, guess)
    assert summary["chapters"]["x"]["f1"] == summary["f1"]
    assert summary["precision_at_5"] == pytest.approx(sum(map(len, gold)) / 400)
    precisions, recalls, _ = metrics.precision_recall_curve(
        [row[0] for row in truth], [row["a"] for row in scores]
    )
    assert [point[1:] for point in precision_recall_curve("a", pairs)] == list(
        zip(recalls[-2::-1], precisions[-2::-1], strict=True)
    )
    by_site = break_down("codes", task, pairs, "site")
    assert by_site["1"]["f1"] == pytest.approx(metrics.f1_score(truth[1::2], guess[1::2], average="micro"))


@pytest.mark.parametrize(("successes", "trials"), [(0, 3), (3, 3), (17, 40)])
def test_intervals_equal_scipy(successes, trials):
    assert wilson(successes, trials) == pytest.approx(
        binomtest(successes, trials).proportion_ci(method="wilson"), abs=1e-6
    )
