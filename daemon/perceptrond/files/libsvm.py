"""LIBSVM's sparse lines: `label index:value index:value # comment`. An index is its field's name."""

from collections.abc import Iterable, Iterator

from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.files.lines import line_blocks
from perceptrond.messages.batch import Batch, Payload


def libsvm_rows(chunks: Iterable[bytes], name: str, label: str) -> Iterator[Batch]:
    for first, lines in line_blocks(chunks, name):
        records: dict[int, Payload] = {}
        for number, line in enumerate(lines, first):
            if isinstance(line, Rejection):
                records[number] = line
            elif words := line.partition(b"#")[0].decode(errors="replace").split():
                records[number] = _record(words, label)
        yield Batch(list(records.values()), list(records))


def _record(words: list[str], label: str) -> Payload:
    record = {} if ":" in words[0] else {label: words.pop(0)}
    for word in words:
        index, _, value = word.partition(":")
        if index == "qid":  # SVMlight's query number groups rows, and is not a feature.
            continue
        if not index.isdecimal() or not _is_number(value):
            return Rejection(Reason.BAD_ROW, f"{quoted(word)} is not INDEX:NUMBER, as LIBSVM requires")
        if index in record:
            return Rejection(Reason.BAD_ROW, f"index {quoted(index)} appears twice")
        record[index] = value
    return record


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
