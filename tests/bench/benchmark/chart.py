"""The speed suite as bars in SVG: the median, with a line from the least to the greatest."""

from html import escape

from .record import Figure, Record
from .speed import AGAINST_BEST, BUSY_PING, CEILING, CPU, TCP_1, UDP
from .tables import number

PANELS = {
    TCP_1: "TCP, Gb/s (more is better)",
    UDP: "64-byte UDP, thousands/s (more is better)",
    CPU: "CPU, s/GB (less is better)",
    BUSY_PING: "Ping under load, ms (less is better)",
}
PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, MARGIN = 420, 150, 210, 22, 16


def _bar(figure: Figure, y: int, scale: float) -> str:
    ours = "#a9c7ea" if figure.subject == CEILING else "#1f66b8"
    colour = ours if figure.subject.startswith("wgd") else "#9aa0a6"
    low, high = (LABEL_WIDTH + scale * pick(figure.samples) for pick in (min, max))
    return (
        f'<text x="{LABEL_WIDTH - 8}" y="{y + 12}" text-anchor="end">'
        f"{escape(figure.subject)}</text>"
        f'<rect x="{LABEL_WIDTH}" y="{y}" width="{scale * figure.median:.1f}" height="16"'
        f' fill="{colour}"/>'
        f'<path d="M{low:.1f} {y + 8}H{high:.1f}" stroke="#000"/>'
        f'<text x="{high + 6:.1f}" y="{y + 12}">{number(figure.median)}</text>'
    )


def svg(record: Record) -> str:
    shown = [figure for figure in record.figures if figure.subject != AGAINST_BEST]
    rows = len({figure.subject for figure in shown})
    panel_height = (rows + 2) * ROW_HEIGHT
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * PANEL_WIDTH + MARGIN}"'
        f' height="{2 * panel_height + MARGIN}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
    ]
    for index, (metric, title) in enumerate(PANELS.items()):
        figures = [figure for figure in shown if figure.metric == metric]
        scale = BAR_WIDTH / max(max(figure.samples) for figure in figures)
        x, y = MARGIN + index % 2 * PANEL_WIDTH, MARGIN + index // 2 * panel_height
        lines += [
            f'<g transform="translate({x} {y})">',
            f'<text y="12" font-weight="bold">{title}</text>',
            *(_bar(figure, row * ROW_HEIGHT, scale) for row, figure in enumerate(figures, 1)),
            "</g>",
        ]
    return "\n".join([*lines, "</svg>\n"])
