"""Requirements such as `name_dependence<=0.1`, for a test or for CI."""

import operator
import re
from typing import NamedTuple, Self

from relcf.auditing.figures import FIGURES, NAME_FIGURES
from relcf.errors import RelcfError, quoted, suggest
from relcf.scoring.intervals import Share

_COMPARISONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, ">": operator.gt}
_REQUIREMENT = re.compile(r"\s*([\w-]+)\s*([<>]=?)\s*(\d+\.?\d*|\.\d+)\s*")


class Requirement(NamedTuple):
    figure: str
    comparison: str
    bound: float

    @classmethod
    def read(cls, text: str) -> Self:
        if not (parts := isinstance(text, str) and _REQUIREMENT.fullmatch(text)):
            raise RelcfError(f'A requirement is written as "name_dependence<=0.1", in quotes, not as {quoted(text)}.')
        figure, figures = parts[1].replace("-", "_"), (*NAME_FIGURES, *FIGURES)
        if figure not in figures:
            raise RelcfError(f"An audit has no figure {figure!r}. {suggest(figure, figures)}")
        if (bound := float(parts[3])) > 1:
            raise RelcfError(
                f"Figures run from 0 to 1, so {quoted(text)} tests nothing. For {bound:g}%, write {bound / 100:g}."
            )
        return cls(figure, parts[2], bound)

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{self.bound:g}"

    def failure(self, share: Share | None, too_little: str) -> str | None:
        """Why it does not hold, if it does not. `too_little` says why the figure is no evidence, if it is none."""
        if share is None or share.value is None or share.interval is None:
            return f"{self} does not hold, because {self.figure} was not measured. {too_little}".strip()
        meets = [_COMPARISONS[self.comparison](end, self.bound) for end in share.interval]
        if all(meets):
            return f"{self} does not hold, for lack of evidence. {too_little}" if too_little else None
        low, high = share.interval
        found = f"{self} does not hold: it is {share.value:.3f}, with a 95% interval of {low:.3f} to {high:.3f}."
        is_close = _COMPARISONS[self.comparison](share.value, self.bound)
        return f"{found} The whole interval must meet it, and more texts would narrow that." if is_close else found
