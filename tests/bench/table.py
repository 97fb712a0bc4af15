"""Prints results as Markdown tables, and keeps count of the targets that were missed."""

from statistics import median
from typing import Callable, Sequence

Show = Callable[[float], str]


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def megabytes(size: float) -> str:
    return f"{size / 2**20:.1f} MB"


def kilobytes(size: float) -> str:
    return f"{size / 2**10:,.0f} KB"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, labels: list[str], figures: list[str]) -> None:
    print(f"\n{title}\n")
    print_row(*labels, *figures)
    print("|" + "---|" * len(labels) + "--:|" * len(figures))


class Table:
    def __init__(self, title: str, beside: str = "perf") -> None:
        self.missed = 0
        print_heading(title, ["Measure", "Workload"], ["opscope", beside, "Ratio", "Target"])

    def compare(self, measure: str, workload: str, ours: Sequence[float], theirs: Sequence[float],
                show: Show, limit: float) -> None:
        """A row of medians, whose ratio may be at most limit."""
        ratio = median(ours) / median(theirs)
        self.row(measure, workload, show(median(ours)), show(median(theirs)), f"{ratio:.3f}",
                 self.verdict(ratio <= limit, f"{limit:.3g}"))

    def verdict(self, met: bool, target: str) -> str:
        self.missed += not met
        return target if met else f"{target} MISSED"

    def row(self, *cells: str) -> None:
        print_row(*cells, *[""] * (6 - len(cells)))
