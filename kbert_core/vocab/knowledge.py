"""Build a K-tokeniser from concept names."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from annotations.errors import UserError
from kbert_core.vocab.extend import extend, normalise, why_no_pieces
from kbert_core.vocab.k_tokeniser import KTokeniser
from kbert_core.vocab.pool import BASE, Pool
from kbert_core.vocab.subwords import count_substrings, subwords_of
from kbert_core.vocab.tokenizer import CONTINUATION, TextTokenizer
from kbert_core.vocab.words import WORD

Progress = Callable[[int, int], None]

ALL_TYPES = "All types"
# A word's cost grows with the cube of its length, and longer ones are sequences or codes.
LONGEST_WORD = 40
MOST_WORDS = 400_000
PAPER_MIN_FREQUENCY = 1000
# The substring total from which the paper's minimum frequency applies in full.
_LARGE_TOTAL = 10_000_000


@dataclass(frozen=True, kw_only=True, slots=True)
class KSettings:
    """The paper's settings. Each flag switches one of its steps off, for an ablation."""

    # Off: pieces are learned from all the terms together.
    sub_corpora: bool = True
    # Off: the terms' words are added whole.
    knowledge_bpe: bool = True
    syllable_rule: bool = True
    # Off: one member holds every type's pieces.
    pool: bool = True
    # Off: every word is split with all the pieces, longest first.
    word_optimisation: bool = True
    # Off: no sentence reverts, even one that grows.
    sequence_optimisation: bool = True
    threshold: float = 1.0
    merges: int = 20
    longest_piece: int = 5
    # None: 3,000 for a type named Disease and 10,000 for any other.
    pieces_per_type: int | None = None
    # None: the paper's 1,000, scaled down for short term lists, where no word would reach it.
    min_frequency: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise UserError("The threshold must be between 0 and 1.")


def words_in(names: Iterable[str]) -> Counter[str]:
    return Counter(word for name in names for word in WORD.findall(name.lower()))


def build_k_tokeniser(
    base: TextTokenizer,
    words_by_type: Mapping[str, Mapping[str, int]],
    settings: KSettings,
    progress: Progress | None = None,
) -> KTokeniser:
    """`words_by_type` holds each semantic type's lower-case words, with how often its concepts use them."""
    if reason := why_no_pieces(base):
        raise UserError(reason)
    sub_corpora = _sub_corpora(base, words_by_type, settings)
    steps, done = sum(map(len, sub_corpora.values())), 0
    if steps > MOST_WORDS:
        raise UserError(f"The terms hold {steps:,} distinct words, and the limit is {MOST_WORDS:,}.")

    all_counts: Counter[str] = Counter()
    pieces: dict[str, list[str]] = {}
    for name, words in sub_corpora.items():
        counts = count_substrings(words)
        all_counts.update(counts)
        uses: Counter[str] = Counter()
        for word, times in words.items():
            for piece in _pieces_of(word, counts, settings):
                uses[piece] += times
            done += 1
            if progress and (done % 500 == 0 or done == steps):
                progress(done, steps)
        limit = settings.pieces_per_type or (3000 if name.casefold() == "disease" else 10_000)
        pieces[name] = [piece for piece, _ in uses.most_common(limit)]
    return assemble(base, pieces, all_counts, settings)


def assemble(
    base: TextTokenizer, pieces: Mapping[str, list[str]], counts: Mapping[str, int], settings: KSettings
) -> KTokeniser:
    """The pool of the given pieces. `counts` holds all the types' substring counts, added up."""
    union = extend(base, pieces=[piece for own in pieces.values() for piece in own])
    members = {
        name: [union.vocabulary[piece] for piece in own if piece not in base.vocabulary]
        for name, own in pieces.items()
    }
    if not (settings.pool and settings.word_optimisation):
        members = {ALL_TYPES: list(range(base.size, union.size))}
    total = sum(counts.values())
    scaled_minimum = PAPER_MIN_FREQUENCY * min(total, _LARGE_TOTAL) // _LARGE_TOTAL
    pool = Pool(
        union=union.backend,
        base_size=base.size,
        members=members,
        counts=[counts.get(union.piece(index).removeprefix(CONTINUATION), 1) for index in range(union.size)],
        total=total,
        min_frequency=scaled_minimum if settings.min_frequency is None else settings.min_frequency,
        word_optimisation=settings.word_optimisation,
    )
    return KTokeniser(pool, base.config, settings.threshold if settings.sequence_optimisation else None)


def _sub_corpora(
    base: TextTokenizer, words_by_type: Mapping[str, Mapping[str, int]], settings: KSettings
) -> dict[str, Counter[str]]:
    """Each type's words as the base spells them.

    A word with an unknown letter could have no embedding, and pieces with digits would re-cut numbers.
    """
    letters = {
        piece
        for piece in base.vocabulary
        if len(piece) == 1 and piece.isalpha() and CONTINUATION + piece in base.vocabulary
    }
    sub_corpora: dict[str, Counter[str]] = {}
    for name, words in words_by_type.items():
        if not name.strip() or name == BASE:
            raise UserError(f"A semantic type needs a name other than {BASE!r}, such as Drug or Disease.")
        spelled = [(normalise(base, word), times) for word, times in words.items()]
        usable = [(word, n) for word, n in spelled if 0 < len(word) <= LONGEST_WORD and letters >= set(word)]
        if not usable:
            raise UserError(f"The type {name!r} has no words that this model can read.")
        sub_corpus = sub_corpora.setdefault(name if settings.sub_corpora else ALL_TYPES, Counter())
        for word, times in usable:
            sub_corpus[word] += times
    if not sub_corpora:
        raise UserError("A K-tokeniser needs at least one list of terms.")
    return sub_corpora


def _pieces_of(word: str, counts: Mapping[str, int], settings: KSettings) -> list[str]:
    if not settings.knowledge_bpe:
        return [word]
    return subwords_of(
        word,
        counts,
        merges=settings.merges,
        longest=settings.longest_piece,
        syllable_rule=settings.syllable_rule,
    )
