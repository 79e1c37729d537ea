"""Working ahead changes no result, and no position claims a message that has not been learned."""

import threading
from random import Random

import pytest

from mistakebound.settings import Settings
from perceptrond.errors import Unavailable
from perceptrond.kafka.failures import Interrupted
from perceptrond.messages.batch import Batch, Partition
from perceptrond.messages.decoder import Decoder
from perceptrond.pipeline import Pipeline
from perceptrond.service import intake
from perceptrond.topics.reader import Reader, Room
from tests.support.logs import Logs
from tools.traffic import encoded, records

PARTITION = Partition("events", 0)
MESSAGES = tuple(map(encoded, records(600)))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(intake, "BATCH_MESSAGES", 40)


def opened(settings):
    consumer = Logs({PARTITION: [5] * len(MESSAGES)}, Random(0), batch=70, values=MESSAGES)
    pipeline = Pipeline(settings)
    reader = Reader(consumer, {PARTITION: 0}, {}, Room.of(1, 1), by_time=False)
    return pipeline, intake.Intake(pipeline, reader), consumer


@pytest.mark.parametrize("label_wait", [0, 10])
def test_with_a_registry_that_comes_and_goes_each_message_is_learned_once(monkeypatch, label_wait):
    settings = Settings(id="id", label_wait=label_wait)
    whole = Pipeline(settings)
    whole.process(MESSAGES, [5] * len(MESSAGES))
    outages, blocks = [0, 0, 40, 41, 95, 95, 333, 599], Decoder.blocks

    def held_up(decoder, batch, **options):
        if outages and outages[0] in batch.positions:
            before = batch.payloads[: batch.positions.index(outages.pop(0))]
            yield from blocks(decoder, Batch(before), **options)
            raise Unavailable("Waiting for the schema registry")
        yield from blocks(decoder, batch, **options)

    monkeypatch.setattr(Decoder, "blocks", held_up)
    pipeline, messages, _ = opened(settings)
    waited_at = []
    while (position := messages.positions()[PARTITION]) < len(MESSAGES):
        assert pipeline.report()["examples"] == position
        try:
            messages.step() or messages.poll(0)
        except Unavailable:
            waited_at.append(position)
    assert waited_at == [0, 0, 40, 41, 95, 95, 333, 599]
    assert pipeline.report() == whole.report()


def test_a_fetch_is_made_while_a_batch_is_learned_and_its_failure_waits_its_turn(monkeypatch):
    pipeline, messages, consumer = opened(Settings(id="id"))
    while not messages.step():
        messages.poll(0)
    fetched, run = threading.Event(), pipeline.model.learner.run

    def failing(seconds):
        fetched.set()
        raise Interrupted("The log was cut short")

    def slow(*arguments, **options):
        assert fetched.wait(60)
        return run(*arguments, **options)

    consumer.poll, pipeline.model.learner.run = failing, slow
    assert messages.step() and not messages.step()
    assert pipeline.report()["examples"] == messages.positions()[PARTITION] == 70
    consumer.poll = lambda seconds: []
    with pytest.raises(Interrupted, match="cut short"):
        messages.poll(0)
