"""Numbers and messages, as a sentence holds them."""


def percent(ratio: float | None) -> str:
    if ratio is None:
        return "–"
    value = 100 * ratio
    if abs(value) >= 1e6:
        return f"{value:.1e}%"
    if abs(value) < 1:
        return f"{value:.2g}%" if abs(value) >= 1e-4 else "0%"
    return f"{value:,.0f}%" if abs(value) >= 100 else f"{value:.1f}%"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are two."""
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{round(seconds, 1 if seconds >= 1 else 3):g} second{'s' * (round(seconds, 1) != 1)}"


def sentence(message: str) -> str:
    """A log's or a probe's message, with a capital and exactly one full stop."""
    message = message.strip().rstrip(".")
    return message[:1].upper() + message[1:] + ("" if message.endswith(("?", "!", "…")) else ".")
