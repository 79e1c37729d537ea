"""Writes the deployment files that are made from others: python -m deploy.generate"""

import json
from pathlib import Path

import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.dashboard import dashboard

DEPLOY = Path(__file__).parent


def prometheus_rule() -> dict[str, object]:
    """The Operator wants the rules inside a resource, and kustomize cannot put a file there."""
    return {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {"name": "perceptrond"},
        "spec": yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text()),
    }


def generated() -> dict[Path, str]:
    documents = {
        DEPLOY / "grafana/perceptrond.json": dashboard(),
        DEPLOY / "kubernetes/monitoring/prometheus-rule.json": prometheus_rule(),
    }
    return {
        path: json.dumps(content, cls=JSONEncoder, indent=2) + "\n" for path, content in documents.items()
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
