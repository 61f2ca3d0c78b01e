"""Counts in messages."""


def counted(count: int, noun: str) -> str:
    """`1 report`, `2,000 reports`, `2 sets of labels`."""
    head, of, tail = noun.partition(" of ")
    return f"{count:,} {head}{'' if count == 1 else 's'}{of}{tail}"
