"""A throwaway certificate authority, for a broker that speaks TLS on 127.0.0.1."""

import subprocess
from pathlib import Path


class Authority:
    def __init__(self, folder: Path, name: str = "authority") -> None:
        self._folder = folder
        self.certificate, self._key = self._request(name, "-addext", "keyUsage=keyCertSign")

    def issue(self, name: str) -> tuple[Path, Path]:
        """A certificate for the principal CN=name, and its key."""
        return self._request(
            name,
            *("-CA", self.certificate, "-CAkey", self._key),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"),
        )

    def _request(self, name: str, *extra: str | Path) -> tuple[Path, Path]:
        certificate, key = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        command: list[str | Path] = [
            *("openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-out", certificate, "-keyout", key, *extra),
        ]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key
