"""A message's headers, from the bytes that Kafka keeps them in."""

Headers = list[tuple[str, bytes]]


def decode_headers(encoded: bytes | None) -> Headers:
    """A header without a value gets an empty one, since the producer can send no other."""
    if encoded is None:
        return []
    count, at = varint(encoded, 0)
    texts = []
    for _ in range(2 * count):
        size, at = varint(encoded, at)
        texts.append(encoded[at : at + max(size, 0)])
        at += len(texts[-1])
    return [
        (name.decode(errors="replace"), value) for name, value in zip(texts[::2], texts[1::2], strict=True)
    ]


def varint(data: bytes, at: int) -> tuple[int, int]:
    """Kafka's signed number at that place, and the place after it."""
    number = 0
    for place, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), at + place + 1
    raise ValueError("a number does not end")
