"""A record as Markdown, which also reads well on a terminal."""

from collections.abc import Sequence

from .record import Figure, Record, Target


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cell(figure: Figure | None) -> str:
    """The median, and half the range as a share of it."""
    if figure is None:
        return ""
    if len(figure.samples) == 1 or figure.median == 0:
        return number(figure.median)
    spread = (max(figure.samples) - min(figure.samples)) / 2 / abs(figure.median)
    return f"{number(figure.median)} ±{spread:.0%}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in ruled)


def _figures(record: Record) -> list[str]:
    metrics_of: dict[str, list[str]] = {}
    for figure in record.figures:
        metrics_of.setdefault(figure.subject, []).append(figure.metric)
    # Subjects share a table with those whose first metric is the same.
    groups: dict[str, list[str]] = {}
    for subject, metrics in metrics_of.items():
        groups.setdefault(metrics[0], []).append(subject)

    tables = []
    for subjects in groups.values():
        metrics = list(dict.fromkeys(metric for each in subjects for metric in metrics_of[each]))
        rows = [[each, *(_cell(record.find(each, m)) for m in metrics)] for each in subjects]
        tables.append(_table([["", *metrics], *rows]))
    return tables


def _measured(target: Target) -> str:
    return "not measured" if target.value is None else number(target.value)


def _failures(record: Record) -> list[str]:
    return [f"Failed: {failure}" for failure in dict.fromkeys(record.failures)]


def markdown(record: Record) -> str:
    """Every figure and every target."""
    tables = _figures(record)
    targets = [
        [
            target.claim,
            _measured(target),
            f"{target.relation} {number(target.bound)}",
            "met" if target.met else "**missed**",
        ]
        for target in record.targets
    ]
    if targets:
        tables.append(_table([["target", "measured", "aim", ""], *targets]))
    return "\n\n".join(tables + _failures(record))


def summary(record: Record) -> str:
    """Every figure, but only the targets that were missed."""
    missed = [
        f"- {each.claim}: {_measured(each)}, where the aim is {each.relation} {number(each.bound)}."
        for each in record.targets
        if not each.met
    ]
    count = f"The run missed {len(missed)} of its {len(record.targets)} aims"
    verdict = "\n".join([f"{count}:\n", *missed]) if missed else "The run met all of its aims."
    return "\n\n".join([*_figures(record), verdict, *_failures(record)])


def medians(record: Record, subjects: Sequence[str], metrics: Sequence[str]) -> str:
    """A small table, with a column for each subject."""
    rows = [[m, *(number(record.median(each, m)) for each in subjects)] for m in metrics]
    return _table([["", *subjects], *rows])


def setting_line(setting: dict[str, str]) -> str:
    return "; ".join(f"{name} {value}" for name, value in setting.items()) + "."
