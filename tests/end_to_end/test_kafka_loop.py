"""The loop, a turn at a time, on a real broker and a clock that moves only when told to."""

from contextlib import closing

from perceptrond.choice import Choice
from perceptrond.service.loop import Loop
from perceptrond.settings import Connection, GroupSettings, MessageSettings
from perceptrond.web.published import PUBLISH_SECONDS, Board
from tools.processes import wait_until
from tools.traffic import records


def test_it_publishes_and_commits_when_the_clock_says_and_commits_on_closing(group):
    group.create()
    now, board = [0.0], Board()
    settings = GroupSettings(group.topic, group.name, commit_interval=5)
    loop = Loop(
        Connection((group.broker.address,)),
        settings,
        MessageSettings(),
        Choice({"id": "id"}),
        board,
        clock=lambda: now[0],
    )

    def turn_until(condition):
        wait_until(lambda: loop.turn() or condition(), "the loop")

    def seen_and_saved():
        loop.turn()
        return board.owned[0].report()["examples"], group.saved()[0]["examples"]

    with closing(loop):
        turn_until(lambda: board.not_ready is None)
        group.send(records(100))
        turn_until(lambda: board.counters[0].examples == 100)
        assert seen_and_saved() == (0, 0)

        now[0] = PUBLISH_SECONDS
        assert seen_and_saved() == (100, 0)

        now[0] = 5
        wait_until(lambda: seen_and_saved() == (100, 100), "the commit")

        group.send(records(50, 100))
        turn_until(lambda: board.counters[0].examples == 150)
    wait_until(lambda: group.saved() == [group.replay(records(150))], "the last commit")
