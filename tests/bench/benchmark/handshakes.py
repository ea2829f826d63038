"""Hybrid handshakes that a responder answers."""

from subprocess import PIPE

from lab import PORT, config
from lab.peers import set_hybrid

from . import meters
from .contenders import TAILSCALE, Contender, fresh_lab, stock, tool, wgd
from .record import Effort, Record

RATE = "answered a second"
EFFICIENCY = "answered a CPU second"


def _answer(record: Record, contender: Contender) -> None:
    with fresh_lab() as lab:
        callers, host = lab.pair()
        keys = callers.run(tool("callers")).stdout.split()
        sections = ({"PublicKey": key, "Endpoint": callers.endpoint()} for key in keys)
        end = contender.start(host, config(host, *sections))
        if not contender.ours:
            set_hybrid(host, *keys)
        command = (tool("callers"), host.keys.public, host.outer4.rpartition(".")[2], PORT)
        with callers.popen(*command, stdin=PIPE, stdout=PIPE, text=True) as process:
            assert process.stdout and process.stdout.readline() == "ready\n", "no answers"
            before = meters.cpu_seconds(end.pids)
            count, seconds = map(float, process.communicate("\n")[0].split())
        record.add(contender.name, RATE, count / seconds)
        record.add(contender.name, EFFICIENCY, count / (meters.cpu_seconds(end.pids) - before))


def handshakes(record: Record, effort: Effort) -> None:
    for _ in range(effort.turns):
        for contender in (wgd(), stock(TAILSCALE)):
            with record.attempt(contender.name):
                _answer(record, contender)
    record.at_least(f"{RATE}, against {TAILSCALE}", record.ratio("wgd", TAILSCALE, RATE), 1.5)
