"""Configuration files. A keyword is a key: None leaves it out, and a list repeats it."""

from .host import PORT, Host

Section = dict[str, object]


def peer(host: Host, *, pq: bool = True, family: int = 4, **keys: object) -> Section:
    """The [Peer] section that describes `host`, post-quantum unless `pq` is false."""
    return {
        "PublicKey": host.keys.public,
        "AllowedIPs": f"{host.inner4}/32, {host.inner6}/128",
        "Endpoint": host.endpoint(family),
        "RosenpassPublicKey": host.keys.pqpk if pq else None,
    } | keys


def config(host: Host, *peers: Section, **keys: object) -> str:
    """The file for `host`. It names its Rosenpass keys if some peer needs them."""
    interface: Section = {
        "PrivateKey": host.keys.private,
        "ListenPort": PORT,
        "Address": f"{host.inner4}/24, {host.inner6}/64",
    }
    if any(section.get("RosenpassPublicKey") for section in peers):
        interface |= {"RosenpassSecretKey": host.keys.pqsk, "RosenpassPublicKey": host.keys.pqpk}
    return render(interface | keys, *peers)


def render(interface: Section, *peers: Section) -> str:
    lines = []
    for title, section in [("Interface", interface), *(("Peer", each) for each in peers)]:
        lines.append(f"[{title}]")
        for key, values in section.items():
            for value in values if isinstance(values, list) else [values]:
                if value is not None:
                    lines.append(f"{key} = {value}")
        lines.append("")
    return "\n".join(lines)
