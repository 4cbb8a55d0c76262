"""Building an image with buildah, and running it as compose.yaml would, with no engine."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from typing import NamedTuple

from tests.support.client import HttpClient
from tests.support.postgres import free_port
from tests.support.server import wait_until

# `buildah run` has no read-only mode. These mounts live and die with the container's namespace.
_MOUNTS = """
root=$1 volume=$2 socket=$3; shift 3
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount --rbind /dev "$root/dev"
mount -t tmpfs -o noexec,mode=1777 tmpfs "$root/dev/shm"
mount -t tmpfs -o noexec,mode=1777 tmpfs "$root/tmp"
mount -t proc proc "$root/proc"
[ -z "$volume" ] || mount --bind "$volume" "$root/data"
if [ -n "$socket" ]; then
    mount -t tmpfs tmpfs "$root/run"
    mkdir "$root/run/postgresql"
    mount --bind -o ro "$socket" "$root/run/postgresql"
fi
exec "$@"
"""


class Image(NamedTuple):
    root: str
    config: dict


class Builder:
    def __init__(self, folder):
        storage = ["--root", folder / "layers", "--runroot", folder / "run"]
        self._buildah = ["buildah", *storage, "--storage-driver", "vfs"]

    def commit_folder(self, root, name, **variables):
        container = self._run("from", "scratch")
        self._run("add", container, root, "/")
        # The build downloads the encoder in the way that this machine does.
        for variable, value in os.environ.items():
            if variable.startswith(("HF_HUB_", "HF_ENDPOINT")):
                variables[variable] = value
        for variable, value in variables.items():
            self._run("config", f"--env={variable}={value}", container)
        self._run("commit", "--rm", container, name)

    def build(self, context, **arguments):
        options = [f"--build-arg={name}={value}" for name, value in arguments.items()]
        # Docker's format, because the OCI's has no health check.
        options += ["--format=docker", "--isolation=chroot", "--pull-never", "--tag=bayesd"]
        subprocess.run([*self._buildah, "build", *options, context], check=True)
        config = json.loads(self._run("inspect", "--type=image", "bayesd"))["Docker"]["config"]
        return Image(self._run("mount", self._run("from", "--pull-never", "bayesd")), config)

    def _run(self, *arguments):
        return subprocess.check_output([*self._buildah, *arguments], text=True).strip()


class Container(HttpClient):
    """The image's own user, environment and command, on a read-only root and the host's network."""

    def __init__(self, image, log, volume="", socket="", **variables):
        port = free_port()
        super().__init__(f"http://127.0.0.1:{port}", variables.get("BAYESD_API_KEY"))
        self.image, self._log = image, log
        self._variables = {"BAYESD_HOST": "127.0.0.1", "BAYESD_PORT": port, **variables}
        mounted = ["unshare", "--mount", "sh", "-ec", _MOUNTS, "sh", image.root, volume, socket]
        command = self._inside(*image.config["Entrypoint"], *image.config["Cmd"])
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [*mounted, *command], stdout=output, stderr=output, start_new_session=True
            )

    @property
    def log(self):
        return self._log.read_text()

    def run(self, *command):
        """As `docker exec` does it: in the container, but not by way of its entry point."""
        entered = ["nsenter", "--target", str(self.process.pid), "--mount"]
        return subprocess.run([*entered, *self._inside(*command)], capture_output=True, text=True)

    def check_health(self):
        return self.run(*self.image.config["Healthcheck"]["Test"][1:])

    def await_health(self):
        wait_until(lambda: self.process.poll() is not None or self.check_health().returncode == 0)
        assert self.process.poll() is None, self.log
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def _inside(self, *command):
        config = self.image.config
        variables = [
            *config["Env"],
            *(f"{name}={value}" for name, value in self._variables.items()),
        ]
        confined = ["chroot", f"--userspec={config['User']}", "--groups=", self.image.root]
        return [*confined, "env", "-i", "-C", config["WorkingDir"], *variables, *command]
