"""What a relation model reads for one pair of entities."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from annotations.records import Span
from annotations.views import find_sentences
from kbert_core.tasks.passages import Passage

# [S1] [E1] [S2] [E2] start as these marks.
MARKERS = ("[", "]", "{", "}")
# An entity in the pair shows this many of its pieces at most, so that its context fits too.
LONGEST_NAME = 8


@dataclass(frozen=True)
class Mentioned:
    span: Span
    tokens: range
    sentence: int
    # Its own pieces, if its type's token stands in their place.
    name: Sequence[int] = ()


@dataclass(frozen=True)
class Pair:
    ids: list[int]
    head: Mentioned
    tail: Mentioned
    # The tokens to read, in one piece or, if the entities are too far apart, two.
    context: list[range]
    size: int
    # How many entities the head's sentence has.
    crowd: int
    # 0 for unrelated, else one more than the relation's place in the settings.
    target: int = 0

    def marked(self, first_marker: int) -> list[int]:
        """The context's tokens, with each entity spelled out between its markers."""
        head, tail = self.head.tokens, self.tail.tokens
        names = {one.tokens.start: one.name for one in (self.head, self.tail) if one.name}
        places = (head.start - 0.2, head[-1] + 0.2, tail.start - 0.1, tail[-1] + 0.1)
        items: dict[float, Sequence[int]] = {
            token: names.get(token, [self.ids[token]]) for piece in self.context for token in piece
        }
        items |= {place: [first_marker + n] for n, place in enumerate(places)}
        return [index for place in sorted(items) for index in items[place]]

    def nameless(self) -> "Pair":
        size = self.size - sum(len(one.name[1:]) for one in (self.head, self.tail))
        return replace(self, head=replace(self.head, name=()), tail=replace(self.tail, name=()), size=size)


class Scene:
    """A passage in which each entity of several pieces is one token for its type.

    Lists of long names then fit in a window, and the words that link two entities stand out.
    """

    def __init__(self, passage: Passage, spans: Sequence[Span], type_ids: Mapping[str, int]) -> None:
        places = [(span, passage.tokens_of(span)) for span in sorted(spans, key=lambda s: (s.start, s.end))]
        depth = Counter(token for _, tokens in places for token in tokens)
        ids, starts, ends = list(passage.ids), list(passage.starts), list(passage.ends)
        names = {}
        for span, tokens in reversed(places):
            if len(tokens) > 1 and span.label in type_ids and all(depth[token] == 1 for token in tokens):
                names[span.id] = ids[tokens.start : tokens.stop][:LONGEST_NAME]
                ids[tokens.start : tokens.stop] = [type_ids[span.label]]
                del starts[tokens.start + 1 : tokens.stop], ends[tokens.start : tokens.stop - 1]
        short, sentences = Passage(passage.report, ids, starts, ends), find_sentences(passage.report.text)
        beginnings = [start for start, _ in sentences]
        self.ids = ids
        self.sentences = [short.tokens_of(Span(label="", start=start, end=end)) for start, end in sentences]
        self.mentions = [
            Mentioned(
                span, short.tokens_of(span), bisect_right(beginnings, span.start) - 1, names.get(span.id, ())
            )
            for span, tokens in places
            if tokens
        ]
        self.crowds = Counter(mention.sentence for mention in self.mentions)

    def pair(self, head: Mentioned, tail: Mentioned, *, window: int, room: int, target: int) -> Pair:
        """`room` is what the special tokens leave of the window."""
        room -= len(MARKERS) + len(head.name[1:]) + len(tail.name[1:])
        low, high = min(head.tokens.start, tail.tokens.start), max(head.tokens.stop, tail.tokens.stop)
        start = min(self.sentences[min(head.sentence, tail.sentence)].start, low)
        stop = max(self.sentences[max(head.sentence, tail.sentence)].stop, high)
        if high - low <= room // 2 or stop - start <= room:
            start = max(start, min(low - (room - (high - low)) // 2, stop - room))
            context = [range(start, min(stop, start + room))]
        else:
            # A long list: keep what surrounds each end, and drop the middle.
            start, stop = max(start, low - room // 4), min(stop, high + room // 4)
            middle = min(start + room // 2, stop)
            context = [range(start, middle), range(max(middle, stop - room // 2), stop)]
        size = sum(map(len, context)) + window - room
        return Pair(self.ids, head, tail, context, size, self.crowds[head.sentence], target)
