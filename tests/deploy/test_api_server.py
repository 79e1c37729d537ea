"""The manifests, put to a real Kubernetes API server that enforces the `restricted` Pod Security level."""

import copy
import json
import secrets
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.deployments import DEPLOY, kustomized
from tests.support.programs import require
from tools.processes import Child, free_port, wait_until

pytestmark = pytest.mark.xdist_group("api-server")


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """Runs kubectl in a restricted namespace."""
    etcd, server = require("etcd", "etcd"), require("kube-apiserver", "kubernetes-server")
    client, openssl = require("kubectl", "kubernetes-client"), require("openssl", "openssl")
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    (folder / "kubeconfig").touch()
    subprocess.run([openssl, "genrsa", "-out", folder / "accounts.key", "2048"], check=True)
    store, peer, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    commands = {
        etcd: f"--data-dir={folder}/etcd --listen-client-urls={store} --advertise-client-urls={store} "
        f"--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}",
        server: f"--etcd-servers={store} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
        f"--secure-port={port} --cert-dir={folder} --token-auth-file={folder}/tokens.csv "
        f"--service-account-key-file={folder}/accounts.key --service-account-issuer=https://127.0.0.1 "
        f"--service-account-signing-key-file={folder}/accounts.key --endpoint-reconciler-type=none "
        "--service-cluster-ip-range=10.0.0.0/24",
    }
    login = (
        f"--kubeconfig={folder}/kubeconfig --cache-dir={folder}/cache --server=https://127.0.0.1:{port} "
        f"--certificate-authority={folder}/apiserver.crt --token={token} --namespace=strict"
    )

    def run(*arguments, given=None):
        command = [client, *login.split(), *arguments]
        return subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)

    with ExitStack() as children:
        for program, flags in commands.items():
            child = Child(folder / "log")
            children.callback(child.kill)
            child.launch([program, *flags.split()])
        wait_until(lambda: not child.running or run("get", "--raw=/readyz").returncode == 0, "it", 180)
        assert child.running, child.log[-3000:]
        levels = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        for step in ["create", "namespace", "strict"], ["label", "namespace", "strict", *levels]:
            run(*step).check_returncode()
        run("create", "serviceaccount", "default").check_returncode()  # A controller's job, and none runs.
        yield run


def test_the_base_is_accepted_without_a_warning(kubectl):
    applied = kubectl("apply", "--validate=strict", "--kustomize", DEPLOY / "kubernetes/base")
    assert (applied.returncode, applied.stderr, applied.stdout.count(" created")) == (0, "", 4)
    stored = json.loads(kubectl("get", "deployment", "perceptrond", "--output=json").stdout)
    pod = stored["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert container["readinessProbe"]["httpGet"]["path"] == "/readyz/predict"
    # The pause counts against the grace period, and stopping may take 10 s.
    assert (
        0 < container["lifecycle"]["preStop"]["sleep"]["seconds"] < pod["terminationGracePeriodSeconds"] - 10
    )


def test_its_pod_is_admitted_and_a_laxer_one_is_not(kubectl):
    """The level is enforced on Pods alone."""
    template = kustomized("base")["Deployment"][0]["spec"]["template"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "one"}, "spec": template["spec"]}
    lax = copy.deepcopy(pod)
    del lax["spec"]["containers"][0]["securityContext"]["capabilities"]
    admitted, refused = (
        kubectl("apply", "--dry-run=server", "--validate=strict", "--filename=-", given=each)
        for each in (pod, lax)
    )
    assert (admitted.returncode, admitted.stderr) == (0, "")
    assert 'violates PodSecurity "restricted' in refused.stderr
