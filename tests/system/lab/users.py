"""Running wgd with fewer rights than root has."""

from .host import Host, Lab
from .programs import built

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def install_wgd(host: Host) -> str:
    """Copies wgd to where any user can run it, which the build directory may not be."""
    host.run("install", built("wgd"), "/run/bin/wgd")
    return "/run/bin/wgd"


def give_files_to_nobody(lab: Lab) -> None:
    lab.hosts[0].run("chown", "-R", f"{NOBODY}:{NOBODY}", lab.directory)
