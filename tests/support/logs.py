"""Partitions in memory, behind the consumer's interface."""

from functools import cache

from kafka.record import MemoryRecords, MemoryRecordsBuilder

from perceptrond.kafka.patches import Fetch


@cache
def batch_of(times, base_offset, size, codec, values):
    builder = MemoryRecordsBuilder(2, codec, 1 << 30, offset=base_offset)
    for index, time in enumerate(times):
        builder.append(time, None, values[index] if values else bytes(size))
    builder.close()
    return bytes(builder.buffer())


class Logs:
    """A consumer of lists of times. Only some partitions answer each poll, and with one batch."""

    def __init__(self, logs, random, batch=3, size=2, codec=0, answering=0.6, values=()):
        self.logs, self.random, self.answering = logs, random, answering
        self.batch, self.size, self.codec, self.values = batch, size, codec, values
        self.offsets, self.paused = {}, ()

    def read_from(self, offsets):
        self.paused = ()

    def seek(self, partition, offset, epoch):
        self.offsets[partition] = offset

    def pause(self, partitions):
        self.paused = partitions

    def poll(self, seconds):
        asked = [partition for partition in self.logs if partition not in self.paused]
        return [self.fetch(partition) for partition in asked if self.random.random() < self.answering]

    def fetch(self, partition):
        log, asked = self.logs[partition], self.offsets[partition]
        first, batches, epochs = asked - asked % self.batch, [], ()
        if asked < len(log):
            times, values = (tuple(each[first : first + self.batch]) for each in (log, self.values))
            batches = list(MemoryRecords(batch_of(times, first, self.size, self.codec, values)))
            epochs = ((first, first // self.batch),)  # Each batch has had a leader of its own.
        self.offsets[partition] = min(len(log), first + self.batch)
        return Fetch(partition, asked, batches, self.offsets[partition], len(log), len(log), epochs)
