# SPDX-License-Identifier: MIT
"""Measurements, their targets, and the tables that show them."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Optional, Sequence

COLUMNS = "no daemon", "ibacm", "ibresolved", "with the map", "floor"
NONE, IBACM, OURS, MAP, FLOOR = COLUMNS


def figure(value: float) -> str:
    """Three significant digits, or more for a whole number, and never an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value % 1 else 0
    return f"{value:,.{decimals}f}"


@dataclass
class Series:
    """One value for each round."""

    values: list[float] = field(default_factory=list)
    p99s: list[float] = field(default_factory=list)
    excuse: str = ""  # why there are none

    def add(self, value: float, p99: Optional[float] = None) -> None:
        self.values.append(value)
        if p99 is not None:
            self.p99s.append(p99)

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        if not self.values:
            return self.excuse
        text = figure(self.median)
        if self.median and (spread := (max(self.values) - min(self.values)) / 2 / self.median):
            text += f" ±{spread:.0%}"
        return text + (f" [{figure(statistics.median(self.p99s))}]" if self.p99s else "")


@dataclass
class Ratio:
    name: str
    top: Series
    bottom: Series

    @property
    def value(self) -> float:
        return self.top.median / self.bottom.median

    def __str__(self) -> str:
        """With the least and the greatest ratio of one round's figures."""
        rounds = [top / bottom for top, bottom in zip(self.top.values, self.bottom.values)]
        least, greatest = figure(min(rounds)), figure(max(rounds))
        return figure(self.value) + (f", {least} to {greatest}" if least != greatest else "")


@dataclass
class Row:
    """A limit applies to the ratio, or else to ibresolved's median, with the map if it has one."""

    title: str
    at_least: Optional[float] = None
    at_most: Optional[float] = None
    ratio: Optional[Ratio] = None
    cells: dict[str, Series] = field(default_factory=lambda: defaultdict(Series))
    chart_label: str = ""  # for a row in microseconds that the chart shows

    def __getitem__(self, column: str) -> Series:
        return self.cells[column]

    @property
    def ours(self) -> Series:
        return self[MAP] if self[MAP].values else self[OURS]

    def compare(self, top: str, bottom: str) -> "Row":
        self.ratio = Ratio(f"{top} / {bottom}".replace(OURS, "ours"), self[top], self[bottom])
        return self

    def against_no_daemon(self) -> str:
        """Unless its own ratio says that."""
        if not self[NONE].values or (self.ratio and self.ratio.bottom is self[NONE]):
            return ""
        return str(Ratio("", self.ours, self[NONE]))

    def verdict(self) -> str:
        value = self.ratio.value if self.ratio else self.ours.median
        if self.at_least is not None:
            return f"≥ {self.at_least:g}: " + ("met" if value >= self.at_least else "**missed**")
        if self.at_most is not None:
            return f"≤ {self.at_most:g}: " + ("met" if value <= self.at_most else "**missed**")
        return ""


def map_row(title: str, *values: float, at_most: Optional[float] = None) -> Row:
    """For what has no counterpart without the map."""
    row = Row(title, at_most=at_most)
    row[MAP].values += values
    return row


def markdown(lines: Sequence[Sequence[str]]) -> str:
    """The first line is the heading. Columns line up on a terminal, and empty ones are left out."""
    columns = [column for column in zip(*lines) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    heading, *body = zip(*columns)
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |"
        for line in [heading, tuple("-" * width for width in widths), *body]
    )


def table(rows: Sequence[Row], verdicts: bool) -> str:
    lines = [["work", *COLUMNS, "ours / no daemon", "ratio", "target"]]
    for row in rows:
        ratio = f"{row.ratio} ({row.ratio.name})" if row.ratio else ""
        cells = (str(row[column]) for column in COLUMNS)
        verdict = row.verdict() if verdicts else ""
        lines.append([row.title, *cells, row.against_no_daemon(), ratio, verdict])
    return markdown(lines)
