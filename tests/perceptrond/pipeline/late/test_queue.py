import random

from perceptrond.pipeline.late.queue import Entry, Journal


def reopened(journal):
    parts, copy = {}, Journal()
    copy.load(journal.save(parts), parts)
    return copy, parts


def test_a_journal_reopens_in_order_through_adds_removals_and_merges():
    rng, journal, plain = random.Random(0), Journal(), {}
    for step in range(400):
        for _ in range(rng.choice([1, 1, 1, 5])):
            identity = str(rng.randrange(3000))
            journal.pop(identity)
            plain.pop(identity, None)
            plain[identity] = Entry(identity, step, b"body")
            journal.add(plain[identity])
        gone = str(rng.randrange(3000))
        assert journal.pop(gone) == plain.pop(gone, None)
        copy, parts = reopened(journal)
        assert list(copy) == list(plain.values())
        assert len(parts) <= 96
        journal = rng.choice([journal, copy])


def test_an_entry_is_written_once_and_a_part_goes_with_its_last_entry():
    journal = Journal()
    for i in range(5000):
        journal.add(Entry(str(i), 0, random.Random(i).randbytes(50)))
    first = reopened(journal)[1]
    journal.pop("17")
    journal.add(Entry("new", 0, b""))
    second = reopened(journal)[1]
    assert first.items() < second.items()
    assert sum(map(len, second.values())) < sum(map(len, first.values())) + 100

    for i in range(4990):
        journal.pop(str(i))
    assert sum(map(len, reopened(journal)[1].values())) < 1000
