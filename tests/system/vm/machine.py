"""A virtual machine that takes the place of a host."""

import platform
import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab import ROOT, Host, Unavailable, wait_until

from .agent import SLOW, Agent
from .debian import machine_images, need

# Emulated, and never under KVM: CI is a virtual machine itself, where KVM may open and then fail.
# The default board routes interrupts with firmware code that times out on a busy machine.
QEMU = ["qemu-system-x86_64", "-machine", "q35,accel=tcg", "-cpu", "max", "-m", "1024"]
# Emulation is slow, so only the agent is started, and nothing waits for a device or a deadline.
UNWANTED = (
    "ldconfig",
    "qemu-guest-agent",  # It would race with ours.
    "systemd-hwdb-update",
    "systemd-journal-catalog-update",
)
BARE = [f"systemd.mask=systemd-{name}.service" for name in ("udev-trigger", "udevd", "resolved")]
# Or else all that is enabled is started too, as on a real machine.
WHOLE = ["systemd.wants=multi-user.target", "net.ifnames=0"]
BOOT = [
    "root=/dev/nvme0n1 rw console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests",
    "no_timer_check",  # On a busy machine the check fails, and the kernel panics.
    "modules_load=virtio_pci,virtio_console,virtio_net",
    f"systemd.default_timeout_start_sec={SLOW:.0f}",
    *(f"systemd.mask={name}.service" for name in UNWANTED),
    """systemd.run="sh -c 'exec qemu-ga --path /dev/vport*'" """,
]

MANUAL = ROOT / "docs" / "systemd.md"

# An address on the test's network that belongs to neither end of the tunnel.
BYSTANDER = "192.0.2.200"


class Machine:
    """Debian 13 with systemd. It lives as long as `hypervisor`, and writes to a throwaway disk."""

    def __init__(self, hypervisor: Host, whole: bool = False) -> None:
        if platform.machine() != "x86_64":
            raise Unavailable("the virtual machine is only made for x86-64")
        need(QEMU[0])
        kernel, disk = machine_images()
        self._hypervisor = hypervisor
        hypervisor.ip(
            "link add br0 up type bridge mcast_snooping 0",
            "tuntap add tap0 mode tap",
            "link set tap0 master br0 up",
        )
        self._qemu = hypervisor.spawn(
            *QEMU,
            *("-nodefaults", "-display", "none", "-serial", "stdio"),
            *([] if whole else ["-no-reboot"]),
            *("-kernel", kernel, "-append", " ".join(BOOT + (WHOLE if whole else BARE))),
            *("-drive", f"id=disk,file={disk},format=raw,if=none,snapshot=on"),
            *("-device", "nvme,drive=disk,serial=root"),
            *("-netdev", "tap,id=cable,ifname=tap0,script=no,downscript=no"),
            *("-device", "virtio-net-pci,netdev=cable,romfile="),
            *("-chardev", "socket,id=agent,path=/run/agent,server=on,wait=off"),
            *("-device", "virtio-serial"),
            *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
        )
        self._agent = Agent(hypervisor.path("/run/agent"))
        self.sh("ip link set eth0 up")

    def close(self) -> None:
        self._agent.close()

    def power_cycle(self) -> None:
        """Only for a whole machine. Nothing is stopped first."""
        resets = self._qemu.log.count("reboot: ")
        self.sh("sync; systemd-run --on-active=2 reboot -ff")
        wait_until(lambda: self._qemu.log.count("reboot: ") > resets, "the reset", SLOW)
        self.sh("true")

    @contextmanager
    def standing_in_for(self, host: Host) -> Iterator[None]:
        """Takes over the host's outer addresses, so that `peer(host)` describes this machine.

        The host stays on the network as BYSTANDER.
        """
        host.connect("machine", self._hypervisor, "uplink")
        self._hypervisor.ip("link set uplink master br0")
        host.ip(
            "addr flush dev eth0",
            "link add br0 up type bridge mcast_snooping 0",
            "link set machine master br0",
            "link set eth0 master br0",
            f"addr add {BYSTANDER}/24 dev br0",
        )
        self.sh(f"""ip addr add {host.outer4}/24 dev eth0
            ip addr add {host.outer6}/64 dev eth0 nodad""")
        try:
            yield
        finally:
            self._hypervisor.ip("link del uplink")
            self.sh("ip addr flush dev eth0 scope global; ip neigh flush dev eth0")

    def run(
        self, *command: object, check: bool = True, input: bytes = b""
    ) -> "subprocess.CompletedProcess[str]":
        result = self._agent.run([str(word) for word in command], input)
        if check and result.returncode != 0:
            output = result.stdout + result.stderr
            raise AssertionError(f"machine: {result.args}: status {result.returncode}\n{output}")
        return result

    def sh(self, script: str) -> str:
        return self.run("bash", "-euo", "pipefail", "-c", script).stdout.strip()

    def succeeds(self, script: str) -> bool:
        return self.run("bash", "-euo", "pipefail", "-c", script, check=False).returncode == 0

    def wait_for(self, script: str, timeout: float = SLOW / 5) -> None:
        wait_until(lambda: self.succeeds(script), f"`{script}` to succeed", timeout)

    def wait_for_ping(self, address: str) -> None:
        self.wait_for(f"ping -nq -c 1 -W 1 {address}")

    def write(self, path: object, content: str | bytes, mode: int = 0o600) -> None:
        data = content.encode() if isinstance(content, str) else content
        script = f"install -D -m {mode:o} /dev/stdin {shlex.quote(str(path))}"
        self.run("sh", "-c", script, input=data)

    def copy(self, source: Path, path: object) -> None:
        self.write(path, source.read_bytes(), source.stat().st_mode & 0o777)

    def unit(self, name: str, field: str) -> str:
        """One property of a systemd unit."""
        return self.run("systemctl", "show", "--value", "--property", field, name).stdout.strip()

    def add_drop_in(self, name: str, holding: str) -> None:
        """Gives a unit the example in docs/systemd.md that holds some text."""
        examples = re.findall(r"```ini\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        (example,) = (text for text in examples if holding in text)
        self.write(f"/run/systemd/system/{name}.d/manual.conf", example, 0o644)
        self.run("systemctl", "daemon-reload")

    def journal(self) -> str:
        """What services have logged since the last call."""
        return self.sh("""journalctl --sync; journalctl --cursor-file=/run/cursor --no-hostname \\
            --output=short-monotonic | sed /qemu-ga/d""")

    def wait_for_log(self, text: str) -> None:
        """A read of the journal can come back empty while it is being written."""

        def logged() -> bool:
            print(news := self.journal())
            return text in news

        wait_until(logged, f"{text!r} in the journal", SLOW / 5)

    def kernel_wireguard(self, text: str) -> None:
        """Brings up wg0 from a wg-quick file, on the kernel's own driver."""
        self.write("/etc/wireguard/wg0.conf", text)
        self.sh("wg-quick up wg0; ip -brief link show type wireguard | grep ^wg0")

    def preshared_key(self) -> str:
        return self.sh("wg show wg0 preshared-keys").split()[1]
