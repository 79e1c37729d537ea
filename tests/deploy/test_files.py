"""The deployment files, checked by their own tools and against each other."""

import re
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from deploy.generate import generated
from tests.support.deployments import DEPLOY, UNIT, composed, image_stages, kustomized, output_of
from tests.support.programs import ROOT


def test_the_generated_files_are_up_to_date():
    for path, text in generated().items():
        assert path.read_text() == text, "run: python -m deploy.generate"


def test_systemd_accepts_the_unit_with_its_drop_in(tmp_path):
    (tmp_path / UNIT.name).write_text(UNIT.read_text())
    (tmp_path / f"{UNIT.name}.d").mkdir()
    (tmp_path / f"{UNIT.name}.d/sasl.conf").write_text(UNIT.with_name("sasl.conf").read_text())
    assert output_of("systemd-analyze", "systemd", "verify", "--man=no", tmp_path / UNIT.name) == ""


def test_the_unit_is_hardened():
    report = output_of("systemd-analyze", "systemd", "security", "--offline=true", UNIT)
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0


@pytest.mark.parametrize("version", ["1.31", "1.33"])
def test_the_kustomize_output_validates_strictly(version):
    resources = kustomized("monitoring")
    assert kustomized("base").keys() == resources.keys() - {"PodMonitor", "PrometheusRule"}
    for kind in ("ConfigMap", "Deployment", "PodDisruptionBudget", "Service"):
        for resource in resources[kind]:
            kubernetes_validate.validate(resource, version, strict=True)


def test_every_selector_and_port_finds_the_pods():
    resources = kustomized("monitoring")
    deployment, service, budget, monitor = (
        resources[kind][0]["spec"] for kind in ("Deployment", "Service", "PodDisruptionBudget", "PodMonitor")
    )
    pod = deployment["template"]
    selectors = [spec["selector"]["matchLabels"] for spec in (deployment, budget, monitor)]
    for selector in (service["selector"], *selectors):
        assert selector and selector.items() <= pod["metadata"]["labels"].items()
    [port] = pod["spec"]["containers"][0]["ports"]
    assert service["ports"][0]["targetPort"] == monitor["podMetricsEndpoints"][0]["port"] == port["name"]
    assert image_stages()["image"].environment["PERCEPTROND_LISTEN"] == f"0.0.0.0:{port['containerPort']}"


def test_the_overlay_carries_the_rules_and_the_dashboard():
    resources = kustomized("monitoring")
    assert resources["PrometheusRule"][0]["spec"] == yaml.safe_load(
        (DEPLOY / "prometheus/alerts.yml").read_text()
    )
    [dashboard] = [
        each for each in resources["ConfigMap"] if "grafana_dashboard" in each["metadata"]["labels"]
    ]
    assert dashboard["data"] == {"perceptrond.json": (DEPLOY / "grafana/perceptrond.json").read_text()}


def test_the_image_copies_only_what_is_there_and_not_ignored():
    allowed = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    sources = [
        source for copy in image_stages()["build"].instructions["COPY"] for source in copy.split()[:-1]
    ]
    assert sources == allowed
    assert [source for source in sources if not (ROOT / source).exists()] == []


def test_compose_publishes_on_loopback_alone_and_mounts_real_files():
    services = composed().values()
    assert [port["host_ip"] for service in services for port in service.get("ports", [])] == ["127.0.0.1"] * 4
    mounted = [Path(volume["source"]) for service in services for volume in service.get("volumes", [])]
    assert mounted and all(path.is_file() for path in mounted)


def test_prometheus_accepts_what_compose_mounts(tmp_path):
    for volume in composed()["prometheus"]["volumes"]:
        (tmp_path / Path(volume["target"]).name).symlink_to(volume["source"])
    assert "rules found" in output_of(
        "promtool", "prometheus", "check", "config", tmp_path / "prometheus.yml"
    )
