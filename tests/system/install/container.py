"""What a container engine does with a service of a Compose file, on a host of the lab."""

import json
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

from lab import ROOT, Unavailable, wait_until
from lab.host import children

# Docker's defaults.
CAPABILITIES = (
    "chown dac_override fowner fsetid kill setgid setuid setpcap net_bind_service net_raw "
    "sys_chroot mknod audit_write setfcap"
)


class Image:
    """Built from the Containerfile, with the static build's files in place of its first stage."""

    def __init__(self, directory: Path) -> None:
        built = ROOT / "build/static/x86_64"
        if not shutil.which("buildah") or not (built / "image").exists():
            raise Unavailable(
                "this needs buildah and the static build: run ./bootstrap test --full"
            )
        shutil.copytree(built / "image", directory / "stage/image", symlinks=True)
        self._buildah = ["buildah", "--storage-driver=vfs", f"--root={directory}/store"]
        self._buildah.append(f"--runroot={directory}/run")
        options = "--format=docker", "--isolation=chroot", "--pull-never", "--tag=wgd"
        stage = f"--build-context=build={directory}/stage"
        self._run("build", *options, stage, "-f", ROOT / "Containerfile", directory / "stage")
        self.config = json.loads(self._run("inspect", "--type=image", "wgd"))["Docker"]["config"]

    def _run(self, *words) -> str:
        return subprocess.check_output([*self._buildah, *words], text=True).strip()

    def new_root(self) -> Path:
        return Path(self._run("mount", self._run("from", "--pull-never", "wgd")))


class Container:
    """It has the host's network, which so outlasts it as a pod's does."""

    def __init__(self, host, image: Image, service) -> None:
        self.host, self.image, self.service = host, image, service
        self.root = image.new_root()
        self.resolv_conf = host.write(
            "resolv.conf", host.path("/etc/resolv.conf").read_text(), 0o644
        )
        for name, value in service.get("sysctls", {}).items():
            host.sysctl(name, value)
        added = [name.lower() for name in service["cap_add"]]
        self._bounds = "--bounding-set=-all," + ",".join(
            f"+{c}" for c in CAPABILITIES.split() + added
        )

    def _command(self, words):
        binds = {self.resolv_conf: "/etc/resolv.conf", "/dev/null": "/dev/null"}
        binds |= {device: device for device in self.service["devices"]}
        binds |= {
            self.host.directory / s: f"/run/secrets/{s}" for s in self.service.get("secrets", [])
        }
        steps = [f"cd {self.root}", "mkdir -p proc", "mount -t proc proc proc"]
        steps += ["mount --bind -o ro proc/sys proc/sys"]
        steps += [f"mount -t tmpfs tmpfs .{path}" for path in self.service["tmpfs"]]
        for volume, path in (each.split(":") for each in self.service["volumes"]):
            source = self.host.directory / volume
            steps += [f"mkdir -p {source}", f"mount --bind {source} .{path}"]
        for source, path in binds.items():
            steps += [f"mkdir -p .{Path(path).parent}", f"touch .{path}"]
            steps += [f"mount --bind -o {'ro' if 'secret' in path else 'rw'} {source} .{path}"]
        inside = ["env", "-i", *self.image.config["Env"], "/usr/sbin/chroot", "."]
        steps.append("exec " + shlex.join(["setpriv", self._bounds, *inside, *words]))
        return ["unshare", "--mount", "--pid", "--fork", "bash", "-ec", "\n".join(steps)]

    def run(self, *words):
        return self.host.run(*self._command([*self.image.config["Entrypoint"], *words]))

    def up(self):
        config = self.image.config
        self.process = self.host.spawn(*self._command(config["Entrypoint"] + config["Cmd"]))
        (self.pid,) = wait_until(lambda: children(self.process.pid), "process 1")

    def exec(self, *words, check=True):
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--pid", "--root", "--wd"]
        command = [*enter, f"/usr/bin/{words[0]}", *words[1:]]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0 or not check, result.stderr
        return result

    def is_healthy(self) -> bool:
        test = self.service.get("healthcheck", {}).get(
            "test", self.image.config["Healthcheck"]["Test"]
        )
        return self.exec(*test[1:], check=False).returncode == 0

    def stop(self) -> int:
        name = self.service.get("stop_signal", "SIGTERM")
        subprocess.run(["kill", f"-{signal.Signals[name]:d}", str(self.pid)], check=True)
        return self.process.wait()
