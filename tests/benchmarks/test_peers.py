from benchmarks import peers
from benchmarks.streams import load_streams
from benchmarks.tables import publish, table


def test_a_table_replaces_only_its_own_place(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- a -->\n<!-- end -->\nText\n<!-- b -->\nold\n<!-- end -->\n")
    publish("a", table(["x"], [["1"]]), page)
    publish("b", "new", page)
    assert (
        page.read_text()
        == "<!-- a -->\n| x |\n| --- |\n| 1 |\n<!-- end -->\nText\n<!-- b -->\nnew\n<!-- end -->\n"
    )


def test_we_beat_rivers_defaults_on_its_own_streams(monkeypatch, tmp_path):
    for name in ("VW", "VW -q ::"):  # Vowpal Wabbit is installed only for `make bench`.
        monkeypatch.delitem(peers.CONTENDERS, name)
    streams = [stream._replace(lines=stream.lines[:3000]) for stream in load_streams()]
    mistakes, costs = peers.measure(streams, passes=1)
    for row in mistakes.values():
        assert row[peers.OURS] < min(row[name] for name in row if name not in (peers.OURS, peers.NO_READOUT))
    assert "ARF" in peers.ratios_table(costs, streams)
    peers.plot(mistakes, costs, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
