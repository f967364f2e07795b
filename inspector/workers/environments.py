"""Side environments: other releases of a library, each installed by uv into the cache on first use."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from inspector import storage
from inspector.access import Access, Progress
from inspector.errors import EngineUnavailable

_READY = "ready"
_BUILD_SECONDS = 900


@dataclass(frozen=True)
class Environment:
    name: str
    """Its folder, such as `transformers-4.57.6-py3.11`."""
    label: str
    version: str
    requirements: tuple[str, ...]
    options: tuple[str, ...] = ()
    """More arguments for `uv pip install`."""

    @classmethod
    def of(cls, library: str, version: str, *others: str, options: tuple[str, ...] = ()) -> "Environment":
        name = f"{library}-{version}-py{sys.version_info.major}.{sys.version_info.minor}"
        return cls(name, f"{library} {version}", version, (f"{library}=={version}", *others), options)

    def python(self, access: Access) -> Path:
        return access.environments / self.name / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

    def is_built(self, access: Access) -> bool:
        return (access.environments / self.name / _READY).is_file() and self.python(access).exists()

    def ensure(self, access: Access, progress: Progress) -> Path:
        """Its interpreter. It counts as built only once the last step has marked it, so a cut build is redone."""
        if self.is_built(access):
            return self.python(access)
        if access.public:
            raise EngineUnavailable(
                f"{self.label} is not installed here, and visitors cannot have packages installed.",
                "Run Tokenizer Inspector on your own machine to use it.",
            )
        from filelock import FileLock

        folder = access.environments / self.name
        progress(f"Installing {self.label} in a side environment (first use only)")
        with storage.writing_to(folder):
            access.environments.mkdir(parents=True, exist_ok=True)
            with FileLock(access.environments / f"{self.name}.lock"):
                if not self.is_built(access):
                    self._build(folder, self.python(access))
        return self.python(access)

    def _build(self, folder: Path, python: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        try:
            self._uv("venv", "--python", sys.executable, str(folder))
            # Only wheels: building from source would need a compiler, and would run the package's own code.
            install = ("pip", "install", "--python", str(python), "--only-binary", ":all:", "--compile-bytecode")
            self._uv(*install, *self.options, *self.requirements)
            (folder / _READY).write_text(self.label, encoding="utf-8")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise

    def _uv(self, *arguments: str) -> None:
        from uv import find_uv_bin

        try:
            done = subprocess.run(
                [find_uv_bin(), "--quiet", "--color", "never", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_BUILD_SECONDS,
                # Away from the current folder, whose own uv settings are for another project.
                cwd=Path(__file__).anchor,
            )
        except subprocess.TimeoutExpired:
            cause = f"it took more than {_BUILD_SECONDS} s"
        else:
            if done.returncode == 0:
                return
            cause = " ".join(done.stderr.decode(errors="replace").split())[:400].rstrip(".")
        raise EngineUnavailable(
            f"{self.label} could not be installed: {cause}.",
            "Check the version, and that the package index is reachable.",
        )


def transformers_release(version: str) -> Environment:
    return Environment.of("transformers", version, "sentencepiece", "protobuf", "jinja2", "tiktoken")


TRANSFORMERS_4 = transformers_release("4.57.6")
