"""What a request's query string asks for."""

from typing import NamedTuple
from urllib.parse import parse_qs

from aiohttp import web

from mistakebound.settings import MAX_REASONS
from perceptrond.kafka.partitioner import PARTITIONERS, partition_of
from perceptrond.web.published import Board
from perceptrond.web.refusal import Refusal


def whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 10 else None


def reasons_asked(request: web.Request) -> int | None:
    if "explain" not in request.query:
        return None
    count = whole_number(request.query["explain"])
    if count is None or count > MAX_REASONS:
        raise Refusal(400, f"Ask for reasons with ?explain=N, with N from 0 to {MAX_REASONS}.")
    return count


class Choice(NamedTuple):
    """How a request picks its model. It may give neither."""

    model: int | None
    key: bytes | None


def choice_of(request: web.Request, board: Board) -> Choice:
    if "key" in request.query:
        if "model" in request.query or len(request.query.getall("key")) > 1:
            raise Refusal(400, "Choose the model in one way: give one ?key= or one ?model=.")
        # A key is bytes, which need not be UTF-8, and request.query would replace those that are not.
        query = parse_qs(request.rel_url.raw_query_string, keep_blank_values=True, errors="surrogateescape")
        return Choice(None, query["key"][0].encode(errors="surrogateescape"))
    if "model" not in request.query:
        return Choice(None, None)
    model, models = whole_number(request.query["model"]), len(board.counters)
    if model is None or model >= models:
        raise Refusal(400, f"There is no such model. Use ?model=N, with N from 0 to {models - 1}.")
    return Choice(model, None)


def model_asked(request: web.Request, board: Board) -> tuple[int, str | None]:
    """With a warning, if it may be the wrong one."""
    model, key = choice_of(request, board)
    if key is None or len(board.counters) == 1:
        return model or 0, None
    partition, warning = partition_for(key, board)
    return partition % len(board.counters), warning


def partition_for(key: bytes, board: Board) -> tuple[int, str | None]:
    """Where the topic's own producers would put a key, with a warning if its records do not show that."""
    models, partitions = len(board.counters), board.partitions
    if partitions is None:
        raise Refusal(503, "The topic's partitions are not known yet. Try again shortly.")
    places = [view.place for view in (board.followed | board.owned).values() if view.place]
    seen = [place.partitioners for place in places if place.partitioners is not None]
    fitting = [name for name in PARTITIONERS if all(name in names for names in seen)]
    found = [partition_of(key, partitions, name) for name in fitting or PARTITIONERS]
    if models == 1 or (fitting and len({partition % models for partition in found}) == 1):
        return found[0], None
    why = (
        "do not yet show how their producers partition keys" if fitting else "follow no one known partitioner"
    )
    return found[0], f"this may not be the key's model, since the topic's records {why}; ?model= is certain"
