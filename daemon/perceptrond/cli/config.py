"""Where a setting comes from: its flag, else the environment, else the TOML file, else its default."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from perceptrond.charsets import encoding_of
from perceptrond.errors import UsageError

PREFIX = "PERCEPTROND_"
# Each comes from its variable, or from the file that NAME_file names. None has a flag or a key.
SECRETS = ("sasl_password", "oauth_client_secret", "schema_registry_password")
MAX_CONFIG_BYTES = 1 << 20

# Kubernetes describes each Service named perceptrond, or perceptrond-anything, in variables like these.
_SERVICE_LINK = re.compile(r"(\w+_)?(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_\w+)?)?)")
_FILE_VALUES = "perceptrond.config"


def _key(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_").lower()


class Setting(click.Option):
    """An option that the environment and the TOML file can also give, under its flag's name."""

    @property
    def keys(self) -> list[str]:
        return [_key(flag) for flag in (*self.opts, *self.secondary_opts) if flag.startswith("--")]

    def consume_value(self, ctx: click.Context, opts: Mapping[str, Any]) -> tuple[Any, ParameterSource]:
        value, source = super().consume_value(ctx, opts)
        if source is ParameterSource.COMMANDLINE:
            return value, source
        for key in self.keys:
            if text := os.environ.get(PREFIX + key.upper(), "").strip():
                given = [part.strip() for part in text.split(",") if part.strip()] if self.multiple else text
                return self._checked(ctx, key, given, PREFIX + key.upper()), ParameterSource.ENVIRONMENT
        path, values = ctx.meta.get(_FILE_VALUES, (None, {}))
        for key in self.keys:
            if key in values:
                return self._checked(ctx, key, values[key], f"{key} in {path}"), ParameterSource.DEFAULT_MAP
        return value, source

    def _checked(self, ctx: click.Context, key: str, given: str | list[str], origin: str) -> Any:
        """Tried here, where its origin is known, so that a refusal points to the right place."""
        if isinstance(given, list) and not self.multiple:
            raise UsageError(f"Invalid value for {origin}: it takes one value, not a list.")
        value = [given] if self.multiple and isinstance(given, str) else given
        try:
            converted = self.type_cast_value(ctx, value)
        except click.BadParameter as error:
            raise UsageError(f"Invalid value for {origin}: {error.message}") from None
        return not converted if key in map(_key, self.secondary_opts) else value


def load_file(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """The callback of --config, which runs before any other setting is read."""
    if path is None:
        return
    values: dict[str, str | list[str]] = {}
    for name, value in _read_toml(path).items():
        key = _key(name.strip())
        if isinstance(value, dict):
            raise UsageError(f"{path}: settings go at the top level, in no table. Remove [{name}].")
        if key in SECRETS:
            raise UsageError(f"{path} may hold no password. Use {key}_file or {PREFIX}{key.upper()}.")
        if key == "config":
            raise UsageError(f"{path} cannot name another settings file. Remove its config key.")
        if key in values:
            raise UsageError(f"{path} sets {key} twice. Remove one.")
        if not _is_known(ctx, key):
            nearest = _nearest(key, _all_keys(ctx), cutoff=0.0)
            raise UsageError(f"{path}: there is no setting {name!r}. The nearest is {nearest}.")
        values[key] = [_as_flag(item) for item in value] if isinstance(value, list) else _as_flag(value)
    ctx.meta[_FILE_VALUES] = path, values


def _read_toml(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise UsageError(f"{path} is over the limit of 1 MiB for settings. Is it the right file?")
    try:
        return tomllib.loads(content.decode(encoding_of(content)))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f'{path} is not valid TOML: {error}. Write lines like label = "spam".') from None


def _as_flag(value: object) -> str:
    """A TOML value as it would be typed, so that one parser judges every source."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def check_environment(ctx: click.Context) -> list[str]:
    """Refuses a variable that is nearly a setting's, and returns the names of those that are like none."""
    strangers = []
    for variable in sorted(os.environ):
        name = variable.removeprefix(PREFIX)
        if name == variable or _SERVICE_LINK.fullmatch(name):
            continue
        if name == _key(name).upper() and (_key(name) in SECRETS or _is_known(ctx, _key(name))):
            continue
        if nearest := _nearest(_key(name), {*_all_keys(ctx), *SECRETS}, cutoff=0.75):
            raise UsageError(f"There is no setting {variable}. The nearest is {PREFIX}{nearest.upper()}.")
        strangers.append(variable)
    return strangers


def secret(name: str, values: Mapping[str, Any]) -> dict[str, str | None]:
    """One of SECRETS as a keyword argument: from the environment, unless `values` names its file."""
    return {name: None if values[f"{name}_file"] else os.environ.get(PREFIX + name.upper()) or None}


def _keys(commands: Iterable[click.Command | None]) -> Iterator[str]:
    for command in filter(None, commands):
        for parameter in command.params:
            if isinstance(parameter, Setting):
                yield from parameter.keys


def _all_keys(ctx: click.Context) -> set[str]:
    root = ctx.find_root()
    assert isinstance(root.command, click.Group)
    return set(_keys(root.command.get_command(root, name) for name in root.command.list_commands(root)))


def _is_known(ctx: click.Context, key: str) -> bool:
    """Another command's setting counts too, since one file or environment may serve them all."""
    return key in _keys([ctx.command]) or key in _all_keys(ctx)


def _nearest(key: str, known: Collection[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(key, known, n=1, cutoff=cutoff)), None)
