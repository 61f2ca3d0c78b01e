"""Concepts from the user's own reports, as each semantic type's word counts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from annotations.errors import UserError
from kbert_core.vocab.corpus_words import ReportCorpus
from kbert_core.vocab.knowledge import words_in
from kbert_core.vocab.words import WORD

# Spaces and hyphens are dropped, so that a term matches across a line wrap and with or without its hyphen.
_TOKEN = re.compile(rf"{WORD.pattern}|[^\w\s-]")


def labelled_concepts(corpus: ReportCorpus, task: str) -> dict[str, list[str]]:
    """By label, the text of every span that people have marked done."""
    mentions = defaultdict(list)
    for report in corpus.reports:
        gold = report.gold(task)
        for span in gold.spans if gold else ():
            fragments = span.fragments or [(span.start, span.end)]
            mentions[span.label].append(" ".join(report.text[start:end] for start, end in fragments))
    if not mentions:
        raise UserError(f"The task {task!r} has no finished spans outside the test reports.")
    return dict(mentions)


def found_concepts(corpus: ReportCorpus, terms: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """By type, every mention of its terms in the reports. Where mentions overlap, the longest counts."""
    from spacy.matcher import PhraseMatcher
    from spacy.tokens import Doc
    from spacy.util import filter_spans
    from spacy.vocab import Vocab

    vocab = Vocab()
    matcher = PhraseMatcher(vocab)
    present = {spelling.lower() for spelling in corpus.spellings}
    for name, own in terms.items():
        possible = [term for term in own if (words := WORD.findall(term.lower())) and present >= set(words)]
        matcher.add(name, [Doc(vocab, words=_tokens(term)) for term in possible])
    mentions: dict[str, list[str]] = {name: [] for name in terms}
    for text in corpus.texts:
        matches = matcher(Doc(vocab, words=_tokens(text)), as_spans=True)
        for name, own_mentions in mentions.items():
            own_mentions += [span.text for span in filter_spans(s for s in matches if s.label_ == name)]
    return mentions


def shared_words(
    corpus: ReportCorpus, mentions: Mapping[str, Iterable[str]], min_patients: int
) -> dict[str, Counter[str]]:
    """The mentions' words that occur in enough patients' reports. A type with none is left out."""
    words, _, patients = corpus.usage(str.lower)
    shared = {word for word, users in zip(words, patients.tolist(), strict=True) if users >= min_patients}
    counted = {
        name: Counter({word: times for word, times in words_in(own).items() if word in shared})
        for name, own in mentions.items()
    }
    if not any(counted.values()):
        raise UserError(
            f"No word of these concepts occurs in the reports of {min_patients} or more patients."
        )
    return {name: own for name, own in counted.items() if own}


def _tokens(text: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(text.lower())]
