import re

import click
import pytest

from perceptrond.cli.main import COMMANDS, cli
from tests.support.cli import invoke


def sections(command):
    parts = re.split(r"^([A-Z].*):\n", invoke(command, "--help").stdout, flags=re.MULTILINE)[1:]
    flags = (re.findall(r"^  (?:-h, )?(--[a-z-]+)", part, re.MULTILINE) for part in parts[1::2])
    return dict(zip(parts[::2], flags, strict=True))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_listed_once_and_few_come_first(name):
    context, found = click.Context(cli), sections(name)
    options = [each for each in cli.get_command(context, name).params if isinstance(each, click.Option)]
    listed = [flag for flags in found.values() for flag in flags]
    assert sorted(listed) == sorted(["--help", *(each.opts[0] for each in options)])
    first = next(iter(found.values()))
    assert len(first) <= 18 and {each.opts[0] for each in options if each.required} <= set(first)


def test_the_everyday_settings_come_first():
    (title, first), *others = sections("run").items()
    assert title == "Everyday settings" and {"--topic", "--label", "--id", "--promise"} <= set(first)
    assert "--sasl-mechanism" in dict(others)["Logging in to the brokers"]
