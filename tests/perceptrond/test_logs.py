import json
import logging

from mistakebound.rejection import Reason, Rejection
from perceptrond import logs
from tests.support.cli import invoke

HOSTILE = "a\nb\x1b[2J\x9b\u2028é"


def logged(capsys, format, level="info"):
    logs.configure(format, level)
    logging.getLogger("perceptrond.x").info(
        "saw %s", HOSTILE, extra={"field": HOSTILE, "ratio": float("nan")}
    )
    logging.getLogger("kafka").info("a library's chatter")
    return capsys.readouterr().err


def test_off_a_terminal_a_line_is_one_json_object(capsys):
    (line,) = logged(capsys, "auto", "debug").splitlines()
    entry = json.loads(line)
    assert line.isprintable()
    assert (entry["level"], entry["message"], entry["field"]) == ("info", f"saw {HOSTILE}", HOSTILE)
    assert entry["ratio"] == "nan"


def test_text_is_escaped(capsys):
    (line,) = logged(capsys, "text").splitlines()
    assert line.endswith(r"saw a\nb\x1b[2J\x9b\u2028é  field=a\nb\x1b[2J\x9b\u2028é  ratio=nan")


def test_the_level_holds_lines_back(capsys):
    assert logged(capsys, "text", "warning") == ""
    logs.configure()


def test_a_flood_of_one_reason_is_counted_and_hides_no_other(caplog):
    now = 0
    log = logs.RejectionLog(burst=2, period=60, clock=lambda: now)
    for offset in range(100):
        log.note(Rejection(Reason.NOT_JSON, "bad"), offset=offset)
    log.note(Rejection(Reason.NO_LABEL, "none"), offset=100)
    now = 60
    log.note(Rejection(Reason.NOT_JSON, "bad"), offset=101)
    assert [record.offset for record in caplog.records] == [0, 1, 100, 101]
    assert caplog.records[-1].not_logged == 98


def test_tombstones_and_ignored_events_are_not_logged(caplog):
    for reason in (Reason.TOMBSTONE, Reason.IGNORED_EVENT):
        logs.RejectionLog().note(Rejection(reason, "nothing to learn"))
    assert not caplog.records


def test_nor_does_replay_show_them_in_place_of_a_bad_row():
    row = {"x": 1, "label": 1}
    events = [{"op": "c", "before": None, "after": row}, {"schema": None, "payload": None}]
    events += [{"op": "d", "before": row, "after": None}] * 20
    lines = "\n".join([*map(json.dumps, events), "broken"])
    result = invoke("replay", "-", "--envelope", "debezium", "--json", input=lines)
    assert json.loads(result.stdout)["rejected_by_reason"] == {
        "tombstone": 1,
        "ignored_event": 20,
        "not_json": 1,
    }
    assert result.stderr.count("rejected line") == result.stderr.count("rejected line 23") == 1
