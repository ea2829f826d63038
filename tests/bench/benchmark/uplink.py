"""The delay beside an upload, where a link of the sending host is the bottleneck."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from . import meters
from .contenders import stock_contenders, stock_names, tunnel, wgd
from .record import Effort, Record

SPEED, PING, PING_99 = "CUBIC upload, Mb/s", "ping beside it, ms", "its 99th percentile, ms"
SHAPER = "tc qdisc add dev eth0 root tbf rate 50mbit burst 32k latency 150ms"


def uplink(record: Record, effort: Effort) -> None:
    seconds = 2 + effort.seconds
    for _ in range(effort.turns):
        for each in (wgd(), *stock_contenders()):
            with (
                record.attempt(each.name),
                tunnel(each, each) as (near, far),
                ThreadPoolExecutor(1) as pool,
            ):
                near.host.sh(SHAPER)
                upload = pool.submit(meters.tcp, near.host, far.host, seconds, congestion="cubic")
                time.sleep(1)
                pings = meters.start_pings(near.host, far.host.inner4, 0.01, seconds - 1)
                delays = meters.round_trips_ms(pings)
                record.add(each.name, SPEED, 1000 * upload.result()[0])
                record.add(each.name, PING, statistics.median(delays))
                record.add(each.name, PING_99, meters.percentile_99(delays))
    record.at_most(PING, record.median("wgd", PING), 10)
    least = min(record.ratios("wgd", stock_names(), SPEED))
    record.at_least("throughput, against the best peer", least, 0.95)
