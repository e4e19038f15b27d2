"""Results as Markdown tables, which serve the terminal and the manual alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.results import Measured, Result
from harness.row import Figure, Row, Target, Unit

_SCALES: dict[Unit, list[tuple[float, str]]] = {
    "s": [(1, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")],
    "/s": [(1e6, " M"), (1, "")],
    "B/s": [(1e9, " GB/s"), (1e6, " MB/s")],
    "B": [(1e9, " GB"), (1e6, " MB"), (1, " B")],
    "count": [(1, "")],
}


def digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.3g}"


def quantity(value: float | None, unit: Unit) -> str:
    if value is None:
        return ""
    scale, suffix = next((step for step in _SCALES[unit] if value >= step[0]), _SCALES[unit][-1])
    return digits(value / scale) + suffix


def table(lines: Sequence[Sequence[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    ruled = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in ruled)


def figures(row: Row, result: Result) -> str:
    lines = [
        [entry.label, *(quantity(result.median(entry.label, f), f.unit) for f in row.figures)]
        for entry in row.entries
        if entry.label in result.rounds
    ]
    text = table([["", *(figure.title for figure in row.figures)], *lines])
    return "\n\n".join(
        [text, *(f"{label} failed: `{error}`" for label, error in result.errors.items())]
    )


@dataclass(frozen=True)
class Verdict:
    target: Target
    figure: Figure
    ours: float
    other: tuple[str, float] | None

    @property
    def score(self) -> float:
        """What the target's `must` and `goal` are limits on."""
        if self.other is None:
            return self.ours
        worse = self.ours / self.other[1]
        if self.figure.merit(1) > 0:
            worse = 1 / worse
        return worse if self.target.within else 1 / worse

    def meets(self, limit: float | None) -> bool:
        if limit is None:
            return False
        upper = self.target.within if self.other else self.figure.merit(1) < 0
        return self.score <= limit if upper else self.score >= limit

    def show(self, score: float | None) -> str:
        if score is None or self.other is None:
            return quantity(score, self.figure.unit)
        return f"{'within ' if self.target.within else ''}{digits(score)}x"

    def cells(self) -> list[str]:
        target, unit = self.target, self.figure.unit
        met = "must" if self.meets(target.must) else "**missed**" if target.must else ""
        return [
            target.title,
            quantity(self.ours, unit),
            f"{quantity(self.other[1], unit)} {self.other[0]}" if self.other else "",
            self.show(self.score) if self.other else "",
            self.show(target.must),
            self.show(target.goal),
            "goal" if self.meets(target.goal) else met,
        ]


def verdicts(measured: Measured) -> Iterator[Verdict]:
    """One for each target both of whose sides were measured."""
    for row, result in measured:
        for target in row.targets:
            figure = next(figure for figure in row.figures if figure.key == target.figure)
            ranking = result.ranking(row, figure)
            subject = target.subject(ranking)
            other = target.against(ranking) if target.against else None
            if subject and (other or not target.against):
                yield Verdict(target, figure, subject[1], other)


def targets(measured: Measured) -> str:
    lines = [verdict.cells() for verdict in verdicts(measured)]
    heading = ["measure", "replayring", "against", "ratio", "must", "goal", "met"]
    return table([heading, *lines]) if lines else ""
