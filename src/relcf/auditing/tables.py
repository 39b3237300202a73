"""What a comparison returns, and its table in Markdown, LaTeX and CSV."""

import csv
import html
import io
import re
from collections.abc import Iterable

from pydantic import BaseModel

from relcf.dataset.markdown import escape, one_line
from relcf.scoring.results import DataId
from relcf.scoring.verdict import percent

FORMAT_VERSION = 1

_HEADINGS = {
    "name_dependence": "name dependence",
    "retest": "retest",
    "f1": "F1",
    "ign_f1": "Ign F1",
    "counterfactual_f1": "counterfactual F1",
    "consistency": "consistency",
    "consistency_changed": "changed",
    "consistency_supported": "supported",
    "memorised": "memorised",
    "names_only_recall": "names-only recall",
}
_LOWER_IS_BETTER = ("name_dependence", "memorised")
# Ign F1 has no interval, and recall from names alone is neither good nor bad.
_NOT_GATED = ("ign_f1", "names_only_recall")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    # After the end of a row, LaTeX would take these for its options.
    "[": "{[}",
    "*": "{*}",
}


class Cell(BaseModel, frozen=True):
    """One figure of one system: its `values` by seed, their mean, and the mean's `difference` from the baseline's."""

    mean: float | None
    deviation: float | None
    difference: float | None
    interval: list[float] | None
    values: list[float | None]


class System(BaseModel, frozen=True):
    name: str
    seeds: int
    figures: dict[str, Cell]


class Comparison(BaseModel, frozen=True):
    """Systems side by side, the baseline first. Figures run from 0 to 1, and the tables for reading show percentages.

    ```python
    table = relcf.compare("runs/factual-*", "runs/paired-*")
    table.systems[1].figures["consistency_changed"].interval
    print(table.to_latex())
    ```
    """

    format_version: int = FORMAT_VERSION
    systems: list[System]
    data: DataId
    notes: list[str]
    too_little: list[str] = []

    def to_markdown(self) -> str:
        rows = [[escape(name), *cells] for name, *cells in self._rows()]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
        return "\n".join([*(f"| {' | '.join(row)} |" for row in padded), "", *map(escape, self.notes)])

    def to_latex(self) -> str:
        """A `tabular` for the booktabs package, with the notes as comments."""
        escapes = str.maketrans(_LATEX)
        header, *rows = (" & ".join(cell.translate(escapes) for cell in row) + r" \\" for row in self._rows())
        rows = [re.sub(r"(?<=[ }])-(?=\d)", "$-$", row) for row in rows]
        start = rf"\begin{{tabular}}{{l{'r' * (1 + len(self.systems[0].figures))}}}"
        notes = (f"% {one_line(note)}" for note in self.notes)
        return "\n".join([*notes, start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])

    def to_csv(self) -> str:
        """A row for each system and figure, with numbers from 0 to 1."""
        lines = [csv_line(["system", "seeds", "figure", "mean", "deviation", "difference", "low", "high"])]
        for system in self.systems:
            for figure, cell in system.figures.items():
                interval = cell.interval or ("", "")
                lines.append(
                    csv_line([system.name, system.seeds, figure, cell.mean, cell.deviation, cell.difference, *interval])
                )
        return "".join(lines).rstrip("\n")

    def require_no_worse(self) -> None:
        """Raise `AssertionError` if a system is worse than the baseline beyond the interval, or untested."""
        __tracebackhide__ = True  # pytest then shows the user's line.
        baseline, *others = self.systems
        failures = list(self.too_little)
        for system in others:
            for figure, cell in system.figures.items():
                if figure in _NOT_GATED or baseline.figures[figure].mean is None:
                    continue
                if not cell.interval:
                    failures += [f"{system.name} cannot be tested on {_HEADINGS[figure]}."] * (figure != "memorised")
                elif cell.interval[0] > 0 if figure in _LOWER_IS_BETTER else cell.interval[1] < 0:
                    failures.append(
                        f"{system.name} is worse than {baseline.name} in {_HEADINGS[figure]}: {_difference(cell)}."
                    )
        if failures:
            raise AssertionError("\n".join(failures))

    __repr__ = __str__ = to_markdown

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in self._rows())
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table><p>{html.escape(' '.join(self.notes))}</p>"

    def _rows(self) -> list[list[str]]:
        """Each system's figures, and under each but the baseline its differences."""
        rows = [["system", "seeds", *(_HEADINGS[figure] for figure in self.systems[0].figures)]]
        for at, system in enumerate(self.systems):
            rows.append([one_line(system.name), str(system.seeds), *map(_mean, system.figures.values())])
            if at:
                rows.append(["difference", "", *map(_difference, system.figures.values())])
        return rows


def csv_line(cells: Iterable[object]) -> str:
    """Text is marked where a spreadsheet, even one that splits at semicolons, would run it as a formula."""
    safe = (
        re.sub(r'(\A|;)(?=[ "]*[=+\-@])', r"\1'", one_line(cell)) if isinstance(cell, str) else cell for cell in cells
    )
    csv.writer(text := io.StringIO(), lineterminator="\n").writerow(safe)
    return text.getvalue()


def _mean(cell: Cell) -> str:
    return percent(cell.mean) + ("" if cell.deviation is None else f" ± {percent(cell.deviation)}")


def _difference(cell: Cell) -> str:
    if cell.difference is None:
        return ""
    difference, *interval = (f"{100 * value:+z.1f}" for value in (cell.difference, *(cell.interval or ())))
    return f"{difference} [{', '.join(interval)}]" if interval else difference
