"""The batch cipher alone, beside libsodium."""

from .contenders import cipher_paths, time_cipher
from .record import Effort, Record

FULL = "45x1420"
SHOWN = {
    FULL: "45 of 1420 bytes",
    "128x64": "128 of 64 bytes",
    "1x1420+15x64": "1 of 1420 bytes among 15 of 64",
    "1x1420": "1 of 1420 bytes",
    "1x96": "1 of 96 bytes",
}
# libsodium is at its best on multiples of 256 bytes, and we are at our worst on few packets.
SWEEP = [f"{n}x{size}" for n in (1, 2, 3, 9) for size in (0, 16, 64, 256, 512, 1024, 1280, 8192)]
GAIN = {"avx512": 5, "avx2": 2}


def cipher(record: Record, effort: Effort) -> None:
    for _ in range(effort.turns):
        for line in time_cipher(*SHOWN):
            for verb in ("seal", "open"):
                subject = f"{SHOWN[line['batch']]}, {verb}"
                record.add(subject, f"{line['path']}, ns a packet", line[f"{verb}_ns"])

    swept = {(line["batch"], line["path"]): line for line in time_cipher(*SWEEP)}
    for path in (path for path in cipher_paths() if path in GAIN):
        for verb in ("seal", "open"):
            theirs, ours = (
                record.median(f"{SHOWN[FULL]}, {verb}", f"{name}, ns a packet")
                for name in ("libsodium", path)
            )
            claim = f"{path}: {SHOWN[FULL]}, {verb}: speed against libsodium"
            record.at_least(claim, theirs / ours, GAIN[path])
        gain, batch = min(
            (swept[batch, "libsodium"][time] / swept[batch, path][time], batch)
            for batch in SWEEP
            for time in ("seal_ns", "open_ns")
        )
        claim = f"{path}: worst of {len(SWEEP)} small batches ({batch}): speed against libsodium"
        record.at_least(claim, gain, 1)
