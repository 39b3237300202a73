"""Running a command: messages to stderr, and a user's mistake as one message without a traceback."""

import atexit
import gc
import io
import logging
import os
import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import typer
from typer.core import TyperOption

from relcf._support.launcher import use_the_cores
from relcf._support.progress import console
from relcf.errors import RelcfError, on_command_line


class _ConsoleHandler(logging.Handler):
    """Prints through the progress bars' console, so that a message does not tear a bar."""

    def emit(self, record: logging.LogRecord) -> None:
        message = getattr(record, "with_flags", record.getMessage())
        console.print(("warning: " if record.levelno >= logging.WARNING else "") + message)


def run(app: typer.Typer, arguments: Sequence[str] | None = None) -> None:
    use_the_cores()
    # OpenMP's idle threads spin for milliseconds by default, so two runs on the same cores would starve each other.
    if "torch" not in sys.modules and "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "5000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII locale must not lose a finished result.
    logger = logging.getLogger("relcf")
    logger.handlers, logger.propagate = [_ConsoleHandler()], False
    logger.setLevel(logging.INFO)
    token = on_command_line.set(True)
    # torch and transformers make millions of lasting objects, which the collector would visit again and again.
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        _refuse_repeats(typer.main.get_command(app), sys.argv[1:] if arguments is None else arguments)
        app(args=arguments)
    except (RelcfError, OSError) as error:
        console.print(f"error: {error}")
        sys.exit(1)
    finally:
        gc.set_threshold(*thresholds)
        on_command_line.reset(token)


def _refuse_repeats(command: Any, arguments: Sequence[str]) -> None:
    """Refuse an option that takes one value and is given twice, where the parser would keep the last."""
    if commands := getattr(command, "commands", None):
        if at := next((i for i, word in enumerate(arguments, 1) if word in commands), 0):
            _refuse_repeats(commands[arguments[at - 1]], arguments[at:])
        return
    valued = {
        flag: option
        for option in command.params
        if isinstance(option, TyperOption) and not (option.is_flag or option.count)
        for flag in option.opts
    }
    given: Counter[TyperOption] = Counter()
    words = iter(arguments)
    for word in words:
        if word == "--":
            break
        flag, equals, _ = word.partition("=")
        if flag in valued:
            given[valued[flag]] += 1
            if not equals:
                next(words, None)  # The value, which may look like a flag.
    for option, count in given.items():
        if count > 1 and not option.multiple:
            raise RelcfError(f"{option.opts[0]} takes one value, but is given {count} times. Give it once.")
