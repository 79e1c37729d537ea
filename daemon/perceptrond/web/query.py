"""What a request's query string asks for."""

from urllib.parse import parse_qs

from aiohttp import web

from mistakebound.settings import MAX_REASONS
from perceptrond.kafka.partitioner import partition_of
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


def model_asked(request: web.Request, board: Board) -> int:
    if "key" in request.query:
        return _model_of_key(request, board)
    model, models = whole_number(request.query.get("model", "0")), len(board.counters)
    if model is None or model >= models:
        raise Refusal(400, f"There is no such model. Use ?model=N, with N from 0 to {models - 1}.")
    return model


def _model_of_key(request: web.Request, board: Board) -> int:
    if "model" in request.query or len(request.query.getall("key")) > 1:
        raise Refusal(400, "Choose the model in one way: give one ?key= or one ?model=.")
    models, partitions = len(board.counters), board.partitions
    if models == 1:
        return 0
    if partitions is None:
        raise Refusal(
            503, "The topic's partitions are not known yet, and ?key= needs them. Try again shortly."
        )
    # A key is bytes, which need not be UTF-8, and request.query would replace those that are not.
    query = parse_qs(request.rel_url.raw_query_string, keep_blank_values=True, errors="surrogateescape")
    return partition_of(query["key"][0].encode(errors="surrogateescape"), partitions) % models
