"""Upgrade a function's stored answers from format 1, so that `relcf audit --resume` uses them.

python -m scripts.upgrade_answers audit --function my_module:extract

Format 1 keyed each answer by a hash of the function's code and of all that it reaches. This takes that hash once more,
and writes it into the file's first line. So the function, Python and the libraries that it uses must be as they were:
otherwise the answers stay in the file and are asked for again. For a function in a notebook, call `upgrade`.
"""

import copyreg
import dis
import hashlib
import json
import marshal
import os
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Annotated, Any

import typer

from relcf._support.files import write_whole
from relcf.auditing.extractors import function_id
from relcf.auditing.folder import ANSWERS, Header, read_header
from relcf.backends.llm.cache import request_key
from relcf.cli.audit import import_function
from relcf.cli.console import run
from relcf.errors import RelcfError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

# Packages whose objects carry bytes about, and whose state does not decide an answer.
_PLUMBING = {
    *("_abc", "_asyncio", "_contextvars", "_io", "_queue", "_thread", "anyio", "asyncio", "concurrent", "httpcore"),
    *("httpcore2", "logging", "queue", "socket", "ssl", "threading", "tqdm", "truststore", "urllib3", "weakref"),
}
_SCHEMA = ("__doc__", "__annotations__", "__pydantic_fields__")  # Libraries make prompts of these.
_WRAPPED_BY = {
    MethodType: ("__func__", "__self__"),
    classmethod: ("__func__",),
    property: ("fget",),
    staticmethod: ("__func__",),
}


def upgrade(folder: Path, function: Callable[..., Any], version: str | None = None) -> None:
    """Only the first line changes, so this can be run again with another function or version."""
    header = read_header(folder)
    lines = (folder / ANSWERS).read_bytes().split(b"\n")[1:] if header else []
    if not header or not lines or (header.extractor and not header.code_sha256):
        raise RelcfError(f"{folder} has no answers of a function in format 1.")
    seen = request_key([Fingerprint(function).sha256, version])
    # A function that changed itself, as one with a cache does, has a line from its new hash to its first.
    first = next((json.loads(line)[1] for line in lines if line.startswith(f'["{seen}"'.encode())), seen)
    upgraded = Header(extractor=function_id(function, version), code_sha256=first)
    write_whole(folder / ANSWERS, b"\n".join([upgraded.model_dump_json().encode(), *lines]))


@app.command()
def main(
    folder: Annotated[Path, typer.Argument(help="The audit's --output-dir.")],
    function: Annotated[str, typer.Option(metavar="MODULE:NAME", help="The function, unchanged since the audit.")],
    version: Annotated[str | None, typer.Option(help="The audit's --version, if it had one.")] = None,
) -> None:
    """Upgrade a function's stored answers from format 1."""
    upgrade(folder, import_function(function), version)
    typer.echo("Done. Run the audit with --resume --dry-run to see how many answers it finds.")


class Fingerprint:
    """A hash of a function's code, defaults and closure, and of the globals, helpers and objects that those reach.

    Installed libraries count by name and time of installation.
    """

    def __init__(self, function: object) -> None:
        self._seen: dict[int, tuple[object, bytes]] = {}  # It holds each object, so that no id is used again.
        self.sha256 = self._digest(function).hex()

    def _digest(self, value: Any) -> bytes:
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if type(value) in (type(None), bool, int, float, complex, str, bytes, bytearray, list, tuple, dict, set):
            with suppress(ValueError):  # Plain data takes this quick way. Version 2 ignores which parts are shared.
                return hashlib.sha256(marshal.dumps(value, 2)).digest()
        self._seen[id(value)] = value, b"cycle"
        kind = f"{type(value).__module__}.{type(value).__qualname__}"
        digest = hashlib.sha256(kind.encode())
        with suppress(Exception):  # An object may refuse in any way, and a deep one exhausts the stack.
            parts = [] if kind.partition(".")[0] in _PLUMBING else list(map(self._digest, _parts(value)))
            digest.update(b"".join(sorted(parts) if isinstance(value, set | frozenset) else parts))
        self._seen[id(value)] = value, digest.digest()
        return digest.digest()


def _parts(value: Any) -> list[Any]:
    """What an object is made of."""
    if type(value) in (list, tuple, set, frozenset):
        return list(value)
    if type(value) is dict or type(value).__name__ == "mappingproxy":
        return [part for item in value.items() for part in item]
    if isinstance(value, CodeType):  # Without its file and line numbers, which change whenever a notebook runs it.
        return [value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames, *value.co_consts]
    if isinstance(value, FunctionType):
        return _function_parts(value)
    if isinstance(value, type | ModuleType):
        return _namespace_parts(value)
    if type(value) in _WRAPPED_BY:
        return [getattr(value, name) for name in _WRAPPED_BY[type(value)]]
    return _state(value)


def _state(value: Any) -> list[Any]:
    if isinstance(value, BuiltinFunctionType) or type(value).__name__.endswith(("_descriptor", "-wrapper")):
        return [value.__qualname__, getattr(value, "__self__", None)]
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        content = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
        return [str(value.dtype), list(value.shape), hashlib.sha256(content).digest()]
    if value is os.environ:
        return []
    # The protocol by which `copy` takes an object apart. Nothing is pickled.
    reduce = copyreg.dispatch_table.get(type(value))
    reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # A singleton, or a wrapper such as `lru_cache`.
        return [reduced, getattr(value, "__wrapped__", None)]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced[1:])]


def _function_parts(function: FunctionType) -> list[Any]:
    reached = [function.__defaults__, function.__kwdefaults__, getattr(function, "__wrapped__", None)]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # A cell is empty until its variable is assigned.
            reached.append(cell.cell_contents)
    if _is_installed(function.__globals__.get("__name__")):
        return [function.__qualname__, sys.modules[function.__globals__["__name__"]], *reached]
    instructions = [one for code in _nested(function.__code__) for one in dis.get_instructions(code)]
    instructions = [one for one in instructions if one.opname != "EXTENDED_ARG"]
    for at, one in enumerate(instructions):
        if one.opname in ("LOAD_GLOBAL", "LOAD_NAME") and one.argval in function.__globals__:
            reached.append(function.__globals__[one.argval])
        elif one.opname == "IMPORT_NAME":
            level, names = (argument.argval for argument in instructions[at - 2 : at])
            with suppress(ImportError):
                reached.append(__import__(one.argval, function.__globals__, None, names or (), level))
    return [function.__code__, function.__dict__, *reached]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _namespace_parts(value: type | ModuleType) -> list[Any]:
    module = value.__module__ if isinstance(value, type) else value.__name__
    if _is_installed(module):
        # The file's time shows a package that was installed again under the same version.
        file = Path(getattr(sys.modules[module], "__file__", None) or sys.executable)
        return [module, value.__name__, file.stat().st_mtime_ns]
    # The other special names are bookkeeping, to which Python and libraries add as a program runs.
    members = [(n, m) for n, m in vars(value).items() if n[:2] != "__" or n in _SCHEMA or isinstance(m, FunctionType)]
    return [value.__name__, getattr(value, "__bases__", ()), *members]


@cache
def _is_installed(module: str | None) -> bool:
    """Whether a module is Python's, an installed library's or relcf's, and so is not edited between two audits."""
    if module in (None, "__main__") or module not in sys.modules:
        return False
    if (file := getattr(sys.modules[module], "__file__", None)) is None:
        return module.partition(".")[0] in sys.stdlib_module_names or _is_installed(module.rpartition(".")[0])
    in_library = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return in_library or Path(file).is_relative_to(sysconfig.get_path("stdlib")) or module.partition(".")[0] == "relcf"


if __name__ == "__main__":
    run(app)
