"""Building and running images, with buildah where this user is root and with Docker elsewhere."""

import contextlib
import json
import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from runners import debian
from runners.processes import CACHE, output_of, scratch_folder

_PUBLIC_BASE = "docker.io/library/debian:bookworm-slim"


def _volumes(folders: Sequence[Path]) -> list[str]:
    return [f"--volume={folder}:{folder}" for folder in folders]


class Docker:
    def base_image(self) -> str:
        return _PUBLIC_BASE

    def build(self, *arguments: str | Path) -> None:
        output_of("docker", "build", *arguments)

    def config(self, image: str) -> Any:
        return json.loads(output_of("docker", "image", "inspect", image))[0]["Config"]

    @contextlib.contextmanager
    def command(
        self, image: str, folders: Sequence[Path] = (), entrypoint: str | None = None
    ) -> Iterator[list[str]]:
        """Yields a command that runs the image on this machine's network, less its arguments."""
        label = f"label={uuid.uuid4().hex}"
        flags = ["--rm", "--network=host", f"--{label}", *_volumes(folders)]
        flags += [f"--entrypoint={entrypoint}"] if entrypoint else []
        try:
            yield ["docker", "run", *flags, image]
        finally:
            for container in output_of("docker", "ps", "--quiet", f"--filter={label}").split():
                output_of("docker", "kill", container)


class Buildah:
    """Needs no daemon, cgroups or image registry. Its images stay in the cache."""

    def __init__(self) -> None:
        store = CACHE / "containers"
        self._buildah = ["buildah", f"--root={store}/images", f"--runroot={store}/run"]
        if "overlay" not in Path("/proc/filesystems").read_text() or _is_overlay(CACHE):
            self._buildah.append("--storage-driver=vfs")

    def _do(self, *arguments: str | Path) -> str:
        return output_of(*self._buildah, *arguments).strip()

    @contextlib.contextmanager
    def _container(self, image: str) -> Iterator[str]:
        container = self._do("from", "--pull-never", f"--name={uuid.uuid4().hex}", image)
        try:
            yield container
        finally:
            self._do("rm", container)

    def base_image(self) -> str:
        image = f"localhost/debootstrap:{debian.release()}"
        if image not in self._do("images", "--format={{.Name}}:{{.Tag}}").split():
            with self._container("scratch") as container:
                debian.bootstrap(Path(self._do("mount", container)))
                self._do("config", "--env=PATH=" + debian.PATH, container)
                self._do("commit", "--format=docker", container, image)
        return image

    def build(self, *arguments: str | Path) -> None:
        # Only Docker's format has a place for the health check.
        flags = ["--format=docker", "--isolation=chroot", "--pull-never", "--layers", "--force-rm"]
        with scratch_folder() as folder:
            lent = debian.package_settings(folder)
            flags += [f"--volume={source}:{target}:ro" for target, source in lent.items()]
            if shutil.which("ccache"):
                cache = Path(output_of("ccache", "--get-config", "cache_dir").strip())
                cache.mkdir(parents=True, exist_ok=True)
                flags += [f"--volume={cache}:/run/ccache", "--build-arg=CCACHE_DIR=/run/ccache"]
            flags += [f"--volume={kept}:/run/cache/{kept.name}" for kept in CACHE.glob("duckdb-*")]
            flags += ["--build-arg=TIEBEAM_CACHE=/run/cache"]
            self._do("build", *flags, *arguments)

    def config(self, image: str) -> Any:
        return json.loads(self._do("inspect", "--type=image", image))["Docker"]["config"]

    @contextlib.contextmanager
    def command(
        self, image: str, folders: Sequence[Path] = (), entrypoint: str | None = None
    ) -> Iterator[list[str]]:
        """As Docker's, but with no PID namespace."""
        program = [entrypoint] if entrypoint else self.config(image)["Entrypoint"]
        with self._container(image) as container:
            flags = ["--isolation=chroot", *_volumes(folders)]
            yield [*self._buildah, "run", *flags, container, "--", *program]


Engine = Docker | Buildah


def _is_overlay(folder: Path) -> bool:
    """One overlay cannot be written inside another."""
    folder.mkdir(parents=True, exist_ok=True)
    return output_of("stat", "--file-system", "--format=%T", folder).strip() == "overlayfs"


def _docker_works() -> bool:
    found = shutil.which("docker")
    return bool(found) and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def find_engine() -> Engine | None:
    """TIEBEAM_ENGINE=docker passes over buildah."""
    has_buildah = os.geteuid() == 0 and shutil.which("buildah") and shutil.which("debootstrap")
    if has_buildah and os.environ.get("TIEBEAM_ENGINE") != "docker":
        return Buildah()
    return Docker() if _docker_works() else None
