"""What the training labels say about how to answer: which method, how long, and how many answers."""

from collections.abc import Sequence
from typing import Any

from annotations.errors import UserError
from kbert_core.tasks.base import Parts
from kbert_core.tasks.options import Options
from kbert_core.tasks.passages import Passage

SHORTEST_REACH = 24
MOST_ANSWERS = 6
# Below this share of answers that start and end between words, the model may also cut inside one.
WHOLE_WORD_SHARE = 0.98
# A pass per question is more accurate on few labels, and costs the reports' tokens once for each question.
FEW_REPORTS = 100
CHEAP_TOKENS = 40_000


def choose_settings(parts: Parts, train: Sequence[Passage], options: Options) -> dict[str, Any]:
    labelled = [(passage, gold) for passage in train if (gold := passage.report.gold(parts.task.name))]
    learned = {name for _, gold in labelled for name in gold.settled}
    shared = [label.name for label in parts.task.labels if label.shared]
    answers = [
        (passage, tokens)
        for passage, gold in labelled
        for span in gold.spans
        if (tokens := passage.tokens_of(span))
    ]
    if not answers:
        raise UserError("No training report has an answer that the model can see. Label some answers first.")
    limits = dict.fromkeys(shared, (1, 1))
    most_answers = 1
    for _, gold in labelled:
        for name in gold.settled:
            spans = gold.answers(name)
            most_answers = max(most_answers, len(spans))
            if name in limits:
                values = len({span.value for span in spans} - {None})
                limits[name] = (max(limits[name][0], len(spans)), max(limits[name][1], values))
    window = parts.window(options)
    aligned = sum(p.word_edges[tokens.start] and p.word_edges[tokens.stop] for p, tokens in answers)
    return {
        "method": _method(options, train, questions=len(learned), own_questions=not learned <= set(shared)),
        "questions": [name for name in shared if name in learned],
        "unlearned": [name for name in shared if name not in learned],
        "window": window,
        "reach": min(max(max(len(tokens) for _, tokens in answers) + 8, SHORTEST_REACH), window // 3),
        "whole_words": aligned >= WHOLE_WORD_SHARE * len(answers),
        "most_answers": min(most_answers, MOST_ANSWERS),
        "limits": limits,
    }


def _method(options: Options, train: Sequence[Passage], *, questions: int, own_questions: bool) -> str:
    if options.method == "one-pass" and own_questions:
        raise UserError("These reports have questions of their own, which one pass for all cannot answer.")
    cheap = len(train) <= FEW_REPORTS and questions * sum(len(p.ids) for p in train) <= CHEAP_TOKENS
    return options.method or ("per-question" if own_questions or questions == 1 or cheap else "one-pass")
