"""After `prepare_all`, no command needs compiled code that it has not loaded."""

import gc
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from numba.core.dispatcher import Dispatcher

from mistakebound.numerics.cache import Cache
from perceptrond.service.process import prepare_all
from tests.support.cli import json_of
from tests.support.tables import as_lines, as_table, people, write

FLAGS = [
    "--text city --explain 2 --promise error=0.1 --predictions {0}/out --save {0}/two",
    "--text city --warm-start {0}/two --budget 8",
    "--budget none --save {0}/all",
    "--warm-start {0}/all --no-trees",
    "--multiclass --explain 2 --promise error=0.1 --predictions {0}/out --save {0}/many",
    "--multiclass --warm-start {0}/many --budget 8",
    "--id income --label-wait 5 --unlabelled-is negative --promise recall=0.9 --kernel rbf",
]


def loaded():
    """How many versions each function has that Python calls."""
    every = (each for each in gc.get_objects() if issubclass(type(each), Dispatcher))
    return {each: len(each.signatures) for each in every if isinstance(each._cache, Cache)}


def unprepared(folder):
    files = write(folder, as_table(people(600)), "table"), write(folder, as_lines(people(600)), "lines")
    gc.freeze = lambda: None  # It would hide the functions.
    prepare_all()
    before = loaded()
    for file in files:
        for flags in FLAGS:
            json_of("replay", file, *flags.format(folder).split())
    return len(before), [str(each) for each, count in loaded().items() if not 0 < count == before.get(each)]


@pytest.mark.timeout(600)
def test_nothing_is_left_to_compile(tmp_path):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        count, missing = fresh.submit(unprepared, tmp_path).result()
    assert count and missing == []
