"""Images and containers from buildah, which needs no daemon. Containers share the machine's network."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.needs import program

BASE = "localhost/stand-in"


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


class Buildah:
    """It keeps all that it makes in one folder."""

    def __init__(self, folder):
        self.folder = folder
        storage = ["--root", folder / "storage", "--runroot", folder / "run", "--storage-driver", "vfs"]
        self.command = [program("buildah"), *map(str, storage)]

    def __call__(self, *arguments):
        return run(*self.command, *arguments)

    def make_base(self):
        """Debian with its own Python, in place of python:3.11-slim. DEBIAN_MIRROR may name a mirror."""
        if BASE in self("images"):
            return
        root, mirror = self.folder / "base", os.environ.get("DEBIAN_MIRROR", "").split()
        packages = "python3,python3-venv,python-is-python3,ca-certificates"
        run(program("debootstrap"), "--variant=minbase", f"--include={packages}", "bookworm", root, *mirror)
        for downloaded in ("var/cache/apt", "var/lib/apt/lists"):
            shutil.rmtree(root / downloaded)
        _pass_on_pip_settings(root)
        container = self("from", "scratch")
        self("add", container, root, "/")
        self("config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        self("commit", "--rm", container, BASE)
        shutil.rmtree(root)

    def build(self, source, name):
        """What the build printed."""
        options = ["--isolation", "chroot", "--pull-never", "--layers", "--build-arg", f"BASE={BASE}"]
        return self("build", *options, "--tag", name, source)

    def layers(self, image):
        """The digest and the bytes of each layer, from the base up."""
        manifest = json.loads(json.loads(self("inspect", "--type", "image", image))["Manifest"])
        return [(layer["digest"], layer["size"]) for layer in manifest["layers"]]


def _pass_on_pip_settings(root):
    """The build finds packages where this machine's environment says. buildah passes on the proxies by itself."""
    lines = ["[global]"]
    if index := os.environ.get("PIP_INDEX_URL"):
        lines.append(f"index-url = {index}")
    if certificates := os.environ.get("PIP_CERT"):
        shutil.copy(certificates, root / "etc/pip.crt")
        lines.append("cert = /etc/pip.crt")
    (root / "etc/pip.conf").write_text("\n".join(lines) + "\n")


class Container:
    def __init__(self, buildah, image, environment):
        self.buildah = buildah
        self.name = buildah("from", "--pull-never", image)
        self.root = Path(buildah("mount", self.name))
        self._options = ["--isolation", "chroot", *(f"--env={name}={value}" for name, value in environment.items())]

    def command(self, *arguments):
        """What runs these in the container, as the image's user and with the image's environment."""
        return [*self.buildah.command, "run", *self._options, self.name, "--", *arguments]

    def run(self, *arguments):
        return run(*self.command(*arguments))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.buildah("rm", self.name)
