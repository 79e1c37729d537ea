"""What the deployment files say, read as their own tools read them."""

import json
import platform
import re
import shlex
import subprocess
from typing import NamedTuple

import yaml

from tests.support.programs import ROOT, require

DEPLOY = ROOT / "deploy"
UNIT = DEPLOY / "systemd/perceptrond.service"


def output_of(program, package, *arguments):
    result = subprocess.run([require(program, package), *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout


def kustomized(folder):
    """The resources, by kind."""
    resources = {}
    for resource in yaml.safe_load_all(
        output_of("kustomize", "kustomize", "build", DEPLOY / "kubernetes" / folder)
    ):
        resources.setdefault(resource["kind"], []).append(resource)
    return resources


def composed():
    arguments = "--file", DEPLOY / "compose/compose.yaml", "config", "--format", "json"
    return json.loads(output_of("docker-compose", "docker-compose", *arguments))["services"]


def unit_values(key, path=UNIT):
    return re.findall(rf"^{key}=(.*)", path.read_text(), re.MULTILINE)


class Stage(NamedTuple):
    environment: dict[str, str]
    instructions: dict[str, list[str]]


def image_stages():
    """The Dockerfile's stages for this machine's architecture. The last one's name is "image"."""
    arguments = {"TARGETARCH": "amd64" if platform.machine() == "x86_64" else "arm64"}
    stages = {}
    for word, rest in re.findall(r"^([A-Z]+) (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE):
        rest = re.sub(r"\$(\w+)", lambda found: arguments.get(found[1], found[0]), rest)
        if word == "FROM":
            parent, _, name = rest.partition(" AS ")
            inherited = stages[parent].environment if parent in stages else {}
            stage = stages[name or "image"] = Stage(dict(inherited), {})
        elif word in ("ARG", "ENV"):
            values = arguments if word == "ARG" else stage.environment
            values.update(pair.split("=", 1) for pair in shlex.split(rest))
        else:
            stage.instructions.setdefault(word, []).append(rest)
    return stages
