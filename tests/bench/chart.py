# SPDX-License-Identifier: MIT
"""The chart in docs/performance.md: the time of a cached lookup, as dots on a log scale."""

import math
from html import escape
from typing import Sequence

from .results import FLOOR, IBACM, OURS, Row, figure

COLOURS = {IBACM: "#d55e00", OURS: "#0072b2", FLOOR: "#777777"}
WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT = 920, 380, 870, 64, 46


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222222") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def mark(column: str, x: float, y: float) -> str:
    """The floor is a bar, so that it shows behind a dot in the same place."""
    if column == FLOOR:
        shape = f'rect x="{x - 1:.1f}" y="{y - 9}" width="2" height="18"'
    else:
        shape = f'circle cx="{x:.1f}" cy="{y}" r="5"'
    return f'<{shape} fill="{COLOURS[column]}"/>'


def draw(rows: Sequence[Row]) -> str:
    medians = [{c: row[c].median for c in reversed(COLOURS) if row[c].values} for row in rows]
    logs = [math.log10(value) for values in medians for value in values.values()]
    low, high = math.floor(min(logs)), math.ceil(max(logs))
    bottom = TOP + ROW_HEIGHT * len(rows)

    def x_of(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log10(value) - low) / (high - low)

    parts = [text(16, 28, "Median time of a cached lookup, µs (simulated fabric)", "start")]
    for index, column in enumerate(COLOURS):
        key = RIGHT - 290 + 110 * index
        parts += [mark(column, key, 24), text(key + 10, 28, column, "start")]
    for decade in (10.0**power for power in range(low, high + 1)):
        parts.append(f'<path d="M{x_of(decade):.0f} {TOP - 10}V{bottom}" stroke="#dddddd"/>')
        parts.append(text(x_of(decade), bottom + 18, f"{decade:,g}"))
    for index, (row, values) in enumerate(zip(rows, medians)):
        y = TOP + ROW_HEIGHT * index + ROW_HEIGHT // 2
        parts.append(text(LEFT - 56, y + 4, row.chart_label, "end"))
        parts.append(f'<path d="M{x_of(values[OURS]):.0f} {y}H{x_of(values[IBACM]):.0f}" ')
        parts[-1] += 'stroke="#bbbbbb"/>'
        parts += [mark(column, x_of(value), y) for column, value in values.items()]
        left, right = x_of(min(values.values())) - 10, x_of(max(values.values())) + 10
        for column, x, anchor in ((OURS, left, "end"), (IBACM, right, "start")):
            parts.append(text(x, y + 4, figure(values[column]), anchor, COLOURS[column]))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 32}" '
            f'width="{WIDTH}" font-family="sans-serif" font-size="12">',
            '<rect width="100%" height="100%" fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
