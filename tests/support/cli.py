"""Calls the command line in this process, which saves a second of imports a call."""

import json

from click.testing import CliRunner

from perceptrond.cli.main import cli


def invoke(*arguments, env=None, input=None):
    """The result has exit_code, stdout and stderr. An exception that escapes the command fails the test."""
    return CliRunner().invoke(cli, list(map(str, arguments)), env=env, input=input, catch_exceptions=False)


def json_of(*arguments, **options):
    result = invoke(*arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)
