"""exKidneyBERT's vocabulary (Yang et al., 2024): the keywords of the user's questions, each as one piece."""

import re
from collections.abc import Iterable

from annotations.errors import UserError
from annotations.records import Task
from kbert_core.vocab.extend import extend, normalise, why_no_pieces
from kbert_core.vocab.tokenizer import CONTINUATION, TextTokenizer
from kbert_core.vocab.words import WORD

LONGEST_KEYWORD = 100
MOST_KEYWORDS = 20_000
_TERM = re.compile(f"{WORD.pattern}(?:-{WORD.pattern})*")


def propose_keywords(base: TextTokenizer, tasks: Iterable[Task]) -> list[str]:
    """The words of the questions and their allowed values that the tokenizer splits."""
    # A question that only some reports ask was written from those reports, which may be test reports.
    # Codes are left out: there are thousands, and reports spell out the diagnosis instead.
    labels = [label for task in tasks if task.kind != "codes" for label in task.labels if label.shared]
    texts = [text for label in labels for text in (label.name, *label.values)]
    terms = [match[0] for text in texts for match in _TERM.finditer(text)]
    return split_by(base, [term for term in terms if any(map(str.isalpha, term))])


def with_capitals(keywords: Iterable[str]) -> list[str]:
    """Each keyword, also as it starts a sentence and as it stands in a heading."""
    forms = (form for word in keywords for form in (word, word[:1].upper() + word[1:], word.upper()))
    return list(dict.fromkeys(forms))


def split_by(base: TextTokenizer, words: Iterable[str]) -> list[str]:
    """The distinct words, as the vocabulary would spell them, that are not yet one known piece."""
    spelled = [word for word in dict.fromkeys(normalise(base, word) for word in words) if word]
    splits = base.encode([f" {word}" for word in spelled])
    return [
        word
        for word, split in zip(spelled, splits, strict=True)
        if len(split.ids) > 1 or base.unknown_id in split.ids
    ]


def add_keywords(base: TextTokenizer, keywords: Iterable[str]) -> TextTokenizer:
    """A plain word also starts longer words (stent ##s). One with punctuation matches only whole."""
    given = [word.removeprefix(CONTINUATION) for keyword in keywords for word in keyword.split()]
    if len(given) > MOST_KEYWORDS or any(len(word) > LONGEST_KEYWORD for word in given):
        raise UserError(f"The limit is {MOST_KEYWORDS:,} keywords of {LONGEST_KEYWORD} characters each.")
    words = split_by(base, given)
    pieces = [] if why_no_pieces(base) else [word for word in words if WORD.fullmatch(word)]
    plain = set(pieces)
    return extend(base, pieces=pieces, words=[word for word in words if word not in plain])
