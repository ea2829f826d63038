"""What one suite measured, and whether that meets its targets."""

import json
import math
import statistics
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Effort:
    """How long one measurement lasts, and how often each is taken."""

    seconds: int
    turns: int


@dataclass
class Figure:
    subject: str
    metric: str
    samples: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)


@dataclass
class Target:
    claim: str
    value: float | None  # None if it could not be measured.
    relation: str
    bound: float
    met: bool


@dataclass
class Record:
    suite: str
    setting: dict[str, str]
    figures: list[Figure] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @contextmanager
    def attempt(self, subject: str) -> Iterator[None]:
        """Notes a failure in the block and goes on, so that it costs no other measurement."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            cause = str(error).partition("\n")[0] or type(error).__name__
            self.failures.append(f"{subject}: {cause}")

    def find(self, subject: str, metric: str) -> Figure | None:
        return next((f for f in self.figures if (f.subject, f.metric) == (subject, metric)), None)

    def add(self, subject: str, metric: str, sample: float) -> None:
        print(f"{self.suite}: {subject}: {metric}: {sample:.4g}", file=sys.stderr)
        if figure := self.find(subject, metric):
            figure.samples.append(sample)
        else:
            self.figures.append(Figure(subject, metric, [sample]))

    def median(self, subject: str, metric: str) -> float:
        """NaN for what was not measured, which meets no target."""
        figure = self.find(subject, metric)
        return figure.median if figure else math.nan

    def ratio(self, subject: str, other: str, metric: str) -> float:
        return self.median(subject, metric) / (self.median(other, metric) or math.nan)

    def ratios(self, subject: str, others: Iterable[str], metric: str) -> list[float]:
        """To each of the others that was measured, or else a lone NaN."""
        measured = (other for other in others if self.find(other, metric))
        return [self.ratio(subject, other, metric) for other in measured] or [math.nan]

    def at_least(self, claim: str, value: float, bound: float) -> None:
        self._judge(claim, value, "at least", bound, value >= bound)

    def at_most(self, claim: str, value: float, bound: float) -> None:
        self._judge(claim, value, "at most", bound, value <= bound)

    def _judge(self, claim: str, value: float, relation: str, bound: float, met: bool) -> None:
        self.targets.append(
            Target(claim, None if math.isnan(value) else value, relation, bound, met)
        )

    def as_json(self) -> dict[str, Any]:
        figures = [asdict(figure) | {"median": figure.median} for figure in self.figures]
        return asdict(self) | {"figures": figures}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        figures = [Figure(f["subject"], f["metric"], f["samples"]) for f in saved["figures"]]
        targets = [Target(**target) for target in saved["targets"]]
        return cls(saved["suite"], saved["setting"], figures, targets, saved["failures"])


def dumps(records: Iterable[Record]) -> str:
    return json.dumps([record.as_json() for record in records], indent=1) + "\n"


def loads(text: str) -> list[Record]:
    return [Record.from_json(saved) for saved in json.loads(text)]
