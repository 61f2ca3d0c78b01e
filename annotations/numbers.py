"""The number in a numeric answer."""

import re

_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORD_VALUES = {word: n for n, word in enumerate(_WORDS)} | {
    word: 20 + 10 * n for n, word in enumerate(_TENS)
}
_SPELLED = re.compile(
    rf"\b(?:(?:{'|'.join(_TENS)})(?:[-\s](?:{'|'.join(_WORDS[1:10])}))?"
    rf"|{'|'.join(_WORDS)}|(?:one )?hundred)\b"
)
_BOUNDS = {
    "<=": ("<=", "≤", "at most", "up to", "no more than", "not more than"),
    ">=": (">=", "≥", "at least", "no less than", "not less than"),
    "<": ("<", "less than", "fewer than", "under", "below"),
    ">": (">", "more than", "greater than", "over", "above"),
}
_SYMBOLS = {phrase: symbol for symbol, phrases in _BOUNDS.items() for phrase in phrases}
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?"
_NUMBER = rf"{_THOUSANDS}|\d+(?:[.,]\d+)?|(?<![a-z.])\.\d+"
_QUANTITY = re.compile(
    rf"(?:(?<![a-z])(?P<bound>{'|'.join(_SYMBOLS)}) ?)?(?P<minus>(?:^|(?<=[ (=]))[-−])?(?P<low>{_NUMBER})"
    rf"(?: ?%? ?(?:-|–|to) ?(?P<high>{_NUMBER}))?(?P<percent> ?(?:%|percent))?"
)


def parse_number(evidence: str) -> str | None:
    """The number in `evidence`, keeping a bound or range: `10`, `1.5`, `<5`, `10-15`.

    Of several, a percentage wins, then one that is not part of a word (`C4d 2` gives 2), then the first.
    """
    text = " ".join(evidence.lower().split())
    found = list(_QUANTITY.finditer(text)) or list(_QUANTITY.finditer(_SPELLED.sub(_in_digits, text)))
    if not found:
        return None
    best = max(found, key=lambda match: (bool(match["percent"]), not _follows_letter(match)))
    numbers = "-".join(_plain(number) for number in best.group("low", "high") if number)
    # Before a percentage, a dash is punctuation: "fibrosis -10%".
    minus = "-" if best["minus"] and not best["percent"] else ""
    return _SYMBOLS.get(best["bound"], "") + minus + numbers


def _follows_letter(match: re.Match[str]) -> bool:
    return match.string[: match.start()][-1:].isalpha()


def _in_digits(match: re.Match[str]) -> str:
    words = re.split(r"[-\s]", match[0])
    return "100" if words[-1] == "hundred" else str(sum(_WORD_VALUES[word] for word in words))


def _plain(number: str) -> str:
    number = number.replace(",", "" if re.fullmatch(_THOUSANDS, number) else ".")
    return "0" + number if number.startswith(".") else number
