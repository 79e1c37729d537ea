import pytest

from tests.support.late import RECORDS, SCATTERED, counts, delayed, run, wrong
from tests.support.runs import reopened
from tests.support.streams import BAD_RECORDS, messages

NEGATIVE = {"unlabelled_is": "negative"}


@pytest.mark.parametrize("label_wait", [1100, 2000, 100_000])
def test_however_long_the_wait_it_serves_about_as_well_as_with_every_label(label_wait):
    _, predictions = run(delayed(1000, keep=bool), label_wait=label_wait, **NEGATIVE)
    assert wrong(predictions) <= wrong(run(delayed(1000))[1]) + 0.005 * len(RECORDS)


def test_positives_that_carry_their_own_labels_are_put_in_order_too():
    stream = [{key: value for key, value in record.items() if value is not False} for record in RECORDS]
    _, predictions = run(messages(stream), **NEGATIVE)
    assert wrong(predictions) <= wrong(run(messages(RECORDS), label_wait=0)[1]) + 0.005 * len(RECORDS)


def test_the_counts_judge_what_was_served_to_the_records_whose_turn_has_come():
    pipeline, predictions = run(delayed(SCATTERED, keep=bool), label_wait=3000, **NEGATIVE)
    report = pipeline.report()
    assert 5800 < report["examples"] < report["rounds"]
    assert report["served_mistakes"] == wrong(predictions[: report["examples"]])


def test_labelled_records_behind_one_that_waits_are_bounded():
    stream = [{"id": "first", "a": 1}, *({"id": n, "a": n, "label": False} for n in range(100))]
    assert counts(run(messages(stream), label_wait=10, **NEGATIVE)[0]) == (90, 1, {})


def test_bad_records_change_nothing():
    clean = delayed(SCATTERED, keep=bool)[:1000]
    spoiled = list(clean)
    for number, (bad, _, _) in enumerate(BAD_RECORDS):
        spoiled.insert(40 * number, bad)
    (pipeline, predictions), (_, expected) = run(spoiled, **NEGATIVE), run(clean, **NEGATIVE)
    assert pipeline.report()["rejected"] == len(BAD_RECORDS)
    assert predictions == expected


def test_records_that_were_passed_over_are_learned_once_they_are_taken_for_negative():
    before, _ = run(delayed(SCATTERED, keep=bool)[:1000], unlabelled_is="dropped")
    pipeline = reopened(before, **NEGATIVE)
    pipeline.process(delayed(SCATTERED, keep=bool)[1000:1200])
    assert counts(pipeline)[0] > counts(before)[0] + counts(before)[1]
