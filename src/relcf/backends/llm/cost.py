"""What requests cost, and stopping before a budget is passed."""

import re
import threading
from dataclasses import astuple, dataclass
from operator import add

from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError

# OpenAI's list prices of December 2026, in dollars for a million input and output tokens.
_LIST_PRICES = {
    "gpt-6-luna": (0.1, 0.5),
    "gpt-6.1-terra": (1.0, 5.0),
    **dict.fromkeys(("gpt-6-sol", "gpt-6.1-sol", "gpt-6.2-sol"), (2.0, 10.0)),
    **dict.fromkeys(("gpt-6.2-astra", "gpt-6.3-astra"), (8.0, 40.0)),
    "gpt-6-astra": (10.0, 50.0),
}
# These are retired by 14 January 2027. Their last prices stay, so that a recipe with a budget can still read its cache.
_RETIRED_PRICES = {
    "gpt-3.5-turbo": (0.5, 1.5),
    "gpt-4o": (2.5, 10.0),
    "gpt-4o-mini": (0.15, 0.6),
    "gpt-4.1": (2.0, 8.0),
    "gpt-4.1-mini": (0.4, 1.6),
    "gpt-4.1-nano": (0.1, 0.4),
    "gpt-5": (1.25, 10.0),
    "gpt-5-mini": (0.25, 2.0),
    "gpt-5-nano": (0.05, 0.4),
}
_BATCH_DISCOUNT = 0.5


@dataclass(frozen=True)
class Usage:
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, astuple(self), astuple(other)))

    def __str__(self) -> str:
        return f"{self.requests:,} requests, {self.input_tokens:,} input and {self.output_tokens:,} output tokens"


class Meter:
    """Counts one run's usage, and keeps it within the budget by setting aside the most that each request can cost."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._reserved: dict[str, float] = {}
        self._pending = 0.0
        self._unknown = 0  # Requests whose bills are unknown.
        self._unreported = 0.0  # What was set aside for them.
        self._overrun = 1.0  # By how much a server that ignores the token limit has passed it.
        self.used = Usage()
        self._prices = (0.0, 0.0) if settings.local else _prices(settings)
        if settings.budget is not None and not self._prices:
            raise RelcfError(
                f"--budget needs the price of {settings.model!r}. Give --input-price and --output-price, "
                "in dollars for a million tokens."
            )

    def dollars(self, usage: Usage) -> float | None:
        """Return the cost of `usage`, or None when the model's price is unknown."""
        return self._cost(usage) if self._prices else None

    def record(self, used: Usage) -> None:
        with self._changed:
            self.used += used

    def reserve(self, key: str, greatest: Usage, *, wait: bool = False) -> bool:
        """Set aside the cost of `greatest` if the budget has room. `wait` lets requests in flight make room first."""
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: self._fits(greatest) or not self._reserved)
            if fits := self._fits(greatest):
                self._reserved[key] = self._cost(greatest)
                self._pending += self._reserved[key]
            return fits

    def settle(self, key: str, used: Usage | None) -> None:
        """Record that a request has ended. `used` is None if its bill is unknown: all it set aside is then spent."""
        with self._changed:
            self._unknown += used is None and key in self._reserved
            reserved = self._reserved.pop(key, 0.0)
            self._pending = self._pending - reserved if self._reserved else 0.0
            if used is None:
                self._unreported += reserved * self._overrun
            else:
                self.used += used
                self._overrun = max(self._overrun, self._cost(used) / reserved if reserved else 1)
            self._changed.notify_all()

    def over_budget(self, greatest: Usage) -> RelcfError:
        budget, cost = self._settings.budget or 0, self._cost(greatest) * self._overrun
        if cost > budget:
            return RelcfError(
                f"One request may cost ${cost:.3g}, which is over the budget of ${budget:g}. Raise --budget, or lower "
                f"the reply's limit of {greatest.output_tokens:,} tokens with --max-tokens or --reasoning-effort."
            )
        return RelcfError(
            f"Stopped within the budget of ${budget:g}, because the next request may cost ${cost:.3g}. Every reply so "
            "far is kept. Run the same command to go on with that budget again, or raise --budget."
        )

    def __str__(self) -> str:
        total = f"{self.used}, about ${cost:.4f}" if (cost := self._cost(self.used)) else str(self.used)
        most = f" (at most ${self._unreported:.4f})" if self._settings.budget is not None else ""
        return f"{total}, and {self._unknown:,} requests of unknown size{most}" if self._unknown else total

    def _fits(self, greatest: Usage) -> bool:
        at_stake = (self._pending + self._cost(greatest)) * self._overrun
        budget = self._settings.budget
        return budget is None or self._cost(self.used) + self._unreported + at_stake <= budget

    def _cost(self, usage: Usage) -> float:
        input_price, output_price = self._prices or (0, 0)
        full = (usage.input_tokens * input_price + usage.output_tokens * output_price) / 1e6
        return full * _BATCH_DISCOUNT if self._settings.batch else full


def is_retired(model: str) -> bool:
    return _undated(model) in _RETIRED_PRICES


def _prices(settings: ModelSettings) -> tuple[float, float] | None:
    listed = (_LIST_PRICES | _RETIRED_PRICES).get(_undated(str(settings.model)), (None, None))
    input_price = listed[0] if settings.input_price is None else settings.input_price
    output_price = listed[1] if settings.output_price is None else settings.output_price
    return None if input_price is None or output_price is None else (input_price, output_price)


def _undated(model: str) -> str:
    return re.sub(r"-\d{4}(-\d\d-\d\d)?$", "", model)
