"""What the user asked of `accelerate launch`.

The launcher hands its own defaults, one thread and no mixed precision, to a script in the same variables as a user's
choices. Only its command line and the environment that it was started in tell them apart.
"""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import psutil

from relcf._support.parallel import cores

PRECISION = "ACCELERATE_MIXED_PRECISION"
_THREADS = "OMP_NUM_THREADS"
_COMMAND = re.compile(r"accelerate(\.exe|\.commands\.accelerate_cli)? launch |accelerate(-|\.commands\.)launch\b")


@dataclass(frozen=True)
class Launcher:
    """`words` are its command line up to the script's own arguments."""

    words: list[str]
    environment: Mapping[str, str]

    def option(self, name: str) -> str | None:
        """The value of a flag, which may be written with hyphens or underscores."""
        for word, following in zip(self.words, [*self.words[1:], ""], strict=True):
            flag, equals, value = word.partition("=")
            if flag.replace("-", "_") == f"__{name}":
                return value if equals else following
        return None


def find() -> Launcher | None:
    """The `accelerate launch` that started this process, if one did."""
    if PRECISION not in os.environ:
        return None
    with suppress(psutil.Error):
        this = psutil.Process()
        # On Windows, a virtual environment's python.exe starts the real one with the same arguments.
        parent = next((one for one in this.parents() if one.cmdline()[1:] != this.cmdline()[1:]), None)
        if parent and _COMMAND.search(" ".join(words := parent.cmdline())):
            own = sys.argv[1:]
            return Launcher(words[: -len(own)] if own and words[-len(own) :] == own else words, parent.environ())
    return None


def use_the_cores() -> None:
    """Lift the launcher's limit of one thread, unless the user set a limit. Call this before torch is imported."""
    launcher = find()
    if not launcher or launcher.environment.get(_THREADS) or launcher.option("num_cpu_threads_per_process"):
        return
    os.environ.pop(_THREADS, None)
    if (processes := int(os.environ.get("LOCAL_WORLD_SIZE", 1))) > 1:
        os.environ[_THREADS] = str(max(1, min(cores(), psutil.cpu_count(logical=False) or 1) // processes))
