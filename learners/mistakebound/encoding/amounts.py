"""Numbers as people write them: with a sign or a unit, grouped digits or a decimal comma."""

import regex

_CODES = "USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RUB|BRL|MXN|ZAR|KRW|SGD|HKD|TRY"
_UNIT = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|[%‰円元]|{_CODES}|kr\.?|zł|Kč|Ft|Rs\.?|Rp)"
# A word, but not the ending of 3rd. Or two short ones, as in sq ft.
_MEASURE = r"(?!(?:st|nd|rd|th)$)(?:[\p{L}°/][\p{L}\p{M}/²³·]{0,11}[23.]?|\p{L}{2}\.? \p{L}{2}\.?|[\"'℃℉])"
_AMOUNT = regex.compile(
    rf"(?:(?P<unit>[<>]=?|[≤≥~≈]) ?)?(?P<sign>[-+]?) ?(?:(?P<unit>{_UNIT})\s?(?P<sign>[-+]?))?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’\s]*[0-9])?)(?:(?P<unit>\+)|[.,]-|(?P<sign>-(?!\p{L})))?"
    rf"(?:\s?(?P<unit>{_UNIT}|{_MEASURE})(?P<sign>-?))?",
    regex.IGNORECASE,
)


def _grouped(thousands: str, decimal: str) -> regex.Pattern[str]:
    """In threes, or as in India in twos before the last three."""
    groups = rf"[1-9]\d{{0,2}}(?:(?:[{thousands}'’\s]\d{{3}})+|(?:,\d\d)+,\d{{3}})"
    return regex.compile(rf"(?P<whole>{groups}|\d*)(?:[{decimal}](?P<fraction>\d+))?")


# A point is tried first, so 1,234 is a thousand and more. A table's reader has settled that by now.
_NOTATIONS = _grouped(",", "."), _grouped(".", ",")
# 192.168.100.200 is not in the billions, and 007a is no measure.
_CODE = regex.compile(r"\d+(?:\.[012]\d\d){3}|(?:0\d+|\d{10,})[a-zA-Z]+")
_NOT_A_DIGIT = regex.compile(r"\D")


def amount(text: str) -> tuple[float, str] | None:
    """The number and its unit, or None for any other text. Brackets mean a negative, as in accounts."""
    bracketed = text.startswith("(") and text.endswith(")")
    found = _AMOUNT.fullmatch(text[1:-1] if bracketed else text)
    if not found or _CODE.fullmatch(text) or (bracketed and text[1:-1].isdigit()):
        return None
    for notation in _NOTATIONS:
        if parts := notation.fullmatch(found["digits"]):
            number = float(f"0{_NOT_A_DIGIT.sub('', parts['whole'])}.{parts['fraction'] or 0}")
            is_negative = bracketed or "-" in found.captures("sign")
            return -number if is_negative else number, " ".join(found.captures("unit")).casefold()
    return None
