"""Build a vocabulary and save it in a project. Each function here is one way to make one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from annotations.errors import UserError
from kbert_core import hub
from kbert_core.vocab.concepts import shared_words
from kbert_core.vocab.corpus_words import MIN_PATIENTS, ReportCorpus, add_corpus_words, costly_words
from kbert_core.vocab.folder import (
    Init,
    Kind,
    VocabularyInfo,
    check_new_name,
    has_vocabulary,
    now,
    read_vocabulary,
    vocabulary_folder,
    write_vocabulary,
)
from kbert_core.vocab.k_tokeniser import KTokeniser
from kbert_core.vocab.keywords import add_keywords
from kbert_core.vocab.knowledge import KSettings, Progress, build_k_tokeniser, words_in
from kbert_core.vocab.tokenizer import TextTokenizer, load_tokenizer


@dataclass(frozen=True, kw_only=True)
class Target:
    """The vocabulary to be made. A name that is taken is refused at once, before any long work."""

    parent: Path
    name: str
    model: str
    init: Init = "mean"
    lowercase: bool | None = None

    def __post_init__(self) -> None:
        check_new_name(self.parent, self.name)

    @cached_property
    def base(self) -> TextTokenizer:
        return load_tokenizer(hub.fetch(self.model, weights=False), lowercase=self.lowercase)

    def save(
        self, kind: Kind, tokenizer: TextTokenizer, source: ReportCorpus | None = None
    ) -> VocabularyInfo:
        if tokenizer.size == self.base.size:
            raise UserError("There is nothing to add: this model's tokenizer knows all of that already.")
        info = VocabularyInfo(
            name=self.name,
            kind=kind,
            base=str(Path(self.model).resolve()) if Path(self.model).is_dir() else self.model,
            init=self.init,
            added=tokenizer.size - self.base.size,
            from_reports=source is not None,
            unsplit_reports=source.unsplit if source else 0,
        )
        write_vocabulary(self.parent, info, tokenizer)
        return info


Build = Callable[[Target], VocabularyInfo]


def build_from_keywords(target: Target, keywords: Iterable[str]) -> VocabularyInfo:
    if not (keywords := list(keywords)):
        raise UserError("There are no keywords to add. Give some words that this model splits.")
    return target.save("keywords", add_keywords(target.base, keywords))


def build_from_corpus(
    target: Target,
    corpus: ReportCorpus,
    size: int,
    *,
    among: Iterable[str] | None = None,
    min_patients: int = MIN_PATIENTS,
) -> VocabularyInfo:
    """The `size` words that save the most tokens, or the best of those in `among`."""
    _check_patients(min_patients)
    ranked = [each.word for each in costly_words(target.base, corpus, min_patients)]
    if among is not None:
        chosen = set(among)
        ranked = [word for word in ranked if word in chosen]
    if not ranked:
        raise UserError(f"No split word occurs in the non-test reports of {min_patients} or more patients.")
    return target.save("corpus", add_corpus_words(target.base, corpus.chunks, ranked, size), corpus)


def build_from_terms(
    target: Target, terms: Mapping[str, Sequence[str]], settings: KSettings, progress: Progress | None = None
) -> VocabularyInfo:
    """A K-tokeniser from each semantic type's concept names."""
    words = {name: words_in(own) for name, own in terms.items()}
    return target.save("k-tokeniser", build_k_tokeniser(target.base, words, settings, progress))


def build_from_mentions(
    target: Target,
    corpus: ReportCorpus,
    mentions: Mapping[str, Sequence[str]],
    settings: KSettings,
    progress: Progress | None = None,
    *,
    min_patients: int = MIN_PATIENTS,
) -> VocabularyInfo:
    """A K-tokeniser from concepts in the reports, as `labelled_concepts` or `found_concepts` gives them."""
    _check_patients(min_patients)
    words = shared_words(corpus, mentions, min_patients)
    return target.save("k-tokeniser", build_k_tokeniser(target.base, words, settings, progress), corpus)


def _check_patients(min_patients: int) -> None:
    if min_patients < MIN_PATIENTS:
        raise UserError(f"A word needs at least {MIN_PATIENTS} patients, because a rarer one may be a name.")


def copy_with_threshold(parent: Path, name: str, new_name: str, threshold: float) -> VocabularyInfo:
    """A K-tokeniser's pieces do not depend on its threshold, so another threshold needs no new build."""
    folder = vocabulary_folder(parent, name)
    tokenizer = load_tokenizer(folder)
    if not isinstance(tokenizer, KTokeniser):
        raise UserError(f"{name!r} is not a K-tokeniser, so it has no threshold.")
    info = replace(read_vocabulary(folder), name=new_name, created=now())
    write_vocabulary(parent, info, tokenizer.with_threshold(threshold))
    return info


def tokenizer_folder(parent: Path, name_or_model: str) -> Path:
    """The project's vocabulary of that name, or else a model's folder."""
    if has_vocabulary(parent, name_or_model):
        return parent / name_or_model
    try:
        return hub.fetch(name_or_model, weights=False)
    except UserError as error:
        if "/" in name_or_model:
            raise
        raise UserError(f"The project has no vocabulary named {name_or_model!r}, and {error}") from error
