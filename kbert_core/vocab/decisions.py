"""A K-tokeniser's reasons: each word's candidates and winner, and each sentence's fate."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kbert_core.vocab.chunks import Chunks, Ints, encode_chunks
from kbert_core.vocab.k_tokeniser import KTokeniser
from kbert_core.vocab.pool import BASE
from kbert_core.vocab.words import Corpus

TIE = "Several lists alike"


@dataclass(frozen=True, slots=True)
class Candidate:
    member: str
    pieces: list[str]
    frequency: int
    entropy: float


@dataclass(frozen=True, slots=True)
class WordDecision:
    word: str
    candidates: list[Candidate]
    winner: str
    reason: str

    @property
    def winners(self) -> list[str]:
        """The winner, and the other lists of terms that propose the very same split."""
        pieces = next(each.pieces for each in self.candidates if each.member == self.winner)
        same = [each.member for each in self.candidates if each.pieces == pieces]
        return [BASE] if self.winner == BASE else same


@dataclass(frozen=True, kw_only=True, slots=True)
class SentenceDecision:
    text: str
    base_pieces: int
    k_pieces: int
    saving: float
    # Whether any word's winner differs from the base split, and whether the sentence went back to it anyway.
    differs: bool
    reverted: bool
    # The words that the base splits.
    words: list[WordDecision]


def decide_words(tokenizer: KTokeniser, words: Iterable[str]) -> dict[str, WordDecision]:
    distinct = list(dict.fromkeys(words))
    names, contest = tokenizer.pool.names, tokenizer.pool.contest(distinct)
    decisions = {}
    for place, word in enumerate(distinct):
        candidates = [
            Candidate(
                name,
                [tokenizer.piece(index) for index in contest.splits[member].row(place)],
                int(contest.frequencies[member, place]),
                float(contest.entropies[member, place]),
            )
            for member, name in enumerate(names)
        ]
        decisions[word] = WordDecision(
            word, candidates, names[contest.winners[place]], contest.reasons[place]
        )
    return decisions


def decide_sentences(tokenizer: KTokeniser, text: str) -> list[SentenceDecision]:
    chunks = Chunks([text])
    sentences = tokenizer.propose(chunks).sentences
    changed, savings = sentences.changed(tokenizer.threshold), sentences.savings
    texts = [text[start:end] for start, end in pairwise(chunks.positions[chunks.first_of_sentence].tolist())]
    split = encode_chunks(tokenizer.pool.backends[0], texts)
    words = tokenizer.split_words(split, texts)
    decided = decide_words(tokenizer, words.spellings)
    by_sentence: list[list[WordDecision]] = [[] for _ in texts]
    for owner, word in zip(words.owners.tolist(), words.spellings, strict=True):
        by_sentence[owner].append(decided[word])
    return [
        SentenceDecision(
            text=sentence.strip(),
            base_pieces=int(sentences.base_pieces[place]),
            k_pieces=int(sentences.k_pieces[place]),
            saving=float(savings[place]),
            differs=bool(sentences.differs[place]),
            reverted=bool(sentences.differs[place] and not changed[place]),
            words=by_sentence[place],
        )
        for place, sentence in enumerate(texts)
        if sentence.strip()
    ]


def contested_words(tokenizer: KTokeniser, corpus: Corpus, places: Ints) -> list[tuple[WordDecision, int]]:
    """The decisions on the words at these places that the base splits, with their counts, commonest first."""
    kinds, times = np.unique(corpus.words.ids[places], return_counts=True)
    counts = Counter({corpus.spellings[kind]: int(n) for kind, n in zip(kinds, times, strict=True)})
    decided = decide_words(tokenizer, counts)
    return [
        (decided[word], n) for word, n in counts.most_common() if len(decided[word].candidates[0].pieces) > 1
    ]


def wins(decisions: Sequence[tuple[WordDecision, int]]) -> Counter[str]:
    """Ties are counted apart. Given to the earlier member, they would flatter it."""
    won: Counter[str] = Counter()
    for decision, times in decisions:
        won[decision.winner if len(decision.winners) == 1 else TIE] += times
    return won
