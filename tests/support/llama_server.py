"""The real `llama-server` on loopback, serving SmolLM2."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
import pytest

from tests.support.smol_gguf import smol_gguf


@dataclass(frozen=True)
class Running:
    url: str
    process: subprocess.Popen


@contextmanager
def llama_server(*arguments, kind="F16", context=2048):
    program = shutil.which("llama-server")
    if program is None:
        pytest.skip("llama-server is not on PATH: install conda-forge's llama.cpp to test against a real server")
    model = smol_gguf(kind)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", port, "--ctx-size", context]
    command += ["--threads", 1, "--parallel", 1, "--cache-ram", 0, "--no-warmup", *arguments]
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, stdin=subprocess.DEVNULL)
        try:
            url = f"http://127.0.0.1:{port}"
            if not _becomes_ready(url, process):
                log.seek(0)
                pytest.fail(f"llama-server did not start:\n{log.read().decode(errors='replace')[-2000:]}")
            yield Running(url, process)
        finally:
            process.kill()
            process.wait()


def _becomes_ready(url, process):
    deadline = time.monotonic() + 120
    with httpx2.Client(trust_env=False) as client:
        while process.poll() is None and time.monotonic() < deadline:
            try:
                if client.get(f"{url}/health").status_code == 200:
                    return True
            except httpx2.TransportError:
                pass
            time.sleep(0.1)
    return False
