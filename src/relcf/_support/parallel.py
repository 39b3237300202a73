"""Spreading a build over cores, and over the processes of `accelerate launch`. Results keep the order of the work."""

import gc
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from datetime import timedelta
from functools import cache
from itertools import chain, islice
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from relcf._support.progress import console
from relcf._support.spool import is_on_disk
from relcf.errors import RelcfError

if TYPE_CHECKING:
    from accelerate import PartialState

T = TypeVar("T")
R = TypeVar("R")

# One process may wait for hours while another, with a colder cache, catches up.
_TIMEOUT = timedelta(days=7)
# Each worker has caches of its own.
_MOST_WORKERS = 8
# How many items a worker takes at once in `spread`, and how many results for each worker may wait to be read.
_CHUNK, _AHEAD = 250, 4
_DIED = "A worker process died. If it ran out of memory, OMP_NUM_THREADS=1 builds without workers."
_PEER_DIED = (
    "Another process of the launch has stopped or cannot be reached, so this one stops too. Its own output has the "
    "cause. Launch them all again: what they finished is in their caches."
)


def launched() -> "PartialState | None":
    """The group that `accelerate launch` started, if this process is one of several."""
    if int(os.environ.get("WORLD_SIZE") or 1) < 2:
        return None
    import torch
    from accelerate import PartialState

    return PartialState(cpu=not torch.cuda.is_available(), timeout=_TIMEOUT)


def is_main() -> bool:
    return not (group := launched()) or group.is_main_process


@contextmanager
def quiet_unless_main() -> Iterator[None]:
    """Processes other than the main one show no messages or progress bars until the block ends."""
    if is_main():
        yield
        return
    logger = logging.getLogger("relcf")
    level, console.quiet = logger.level, True
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        console.quiet = False
        logger.setLevel(level)


def from_main(work: Callable[[], T]) -> T:
    """Run `work` in the main process only, and return its result in every process."""
    return shared(lambda mine: [work() for _ in mine], [None])[0]


def shared(work: Callable[[Sequence[T]], Sequence[R]], items: Sequence[T]) -> list[R]:
    """`work` gives a result for each item. Each launched process does its share, and gets all results or the error."""
    if not (group := launched()):
        return list(work(items))
    size = group.num_processes
    mine: Sequence[R] | RelcfError
    try:
        mine = work(items[group.process_index :: size])
    except (RelcfError, OSError) as error:
        mine = RelcfError(str(error))
    shares = _gather(mine)
    if errors := [share for share in shares if isinstance(share, RelcfError)]:
        raise errors[0]
    return [shares[i % size][i // size] for i in range(len(items))]


def require_same(inputs: Mapping[str, object]) -> None:
    """Refuse a launch whose processes differ in one of these: the rows of one would get the labels of another."""
    if not launched():
        return
    main, *others = _gather(inputs)
    for index, theirs in enumerate(others, 1):
        if different := [name for name in {**main, **theirs} if main.get(name) != theirs.get(name)]:
            raise RelcfError(
                f"Processes 0 and {index} of the launch differ in {different[0]}. Give every machine the same files, "
                "options and version of relcf."
            )


def _gather(mine: T) -> list[T]:
    """Every launched process's value, in the order of the processes."""
    from torch import distributed

    everyone: list[Any] = [None] * distributed.get_world_size()
    try:
        distributed.all_gather_object(everyone, mine, group=_gloo_group())
    except RuntimeError as error:
        raise RelcfError(_PEER_DIED) from error
    return everyone


@cache
def _gloo_group() -> Any:
    """Gloo fails as soon as a peer's connection closes, where NCCL would wait out the timeout."""
    from torch import distributed

    return distributed.new_group(backend="gloo", timeout=_TIMEOUT)


def cores() -> int:
    """The number of cores that this process may use. `OMP_NUM_THREADS` limits them, as it does for torch."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(usable, int(limit) or usable) if limit.isdecimal() else usable


@contextmanager
def mapping(work: Callable[[T], R], items: Sequence[T]) -> Iterator[Iterator[R]]:
    """Map `work` over `items` in several processes, and yield an iterator of the results in order.

    Launched processes share the items. Otherwise workers are forked, whatever the program's start method, so `work`
    may be a closure over large indexes. Only Linux forks safely; elsewhere this process does the work.
    """
    workers = min(cores(), len(items), _MOST_WORKERS)
    if group := launched():
        rounds = (items[start : start + group.num_processes] for start in range(0, len(items), group.num_processes))
        yield chain.from_iterable(shared(lambda mine: list(map(work, mine)), round_) for round_ in rounds)
    elif workers < 2 or sys.platform != "linux" or multiprocessing.current_process().daemon:
        yield map(work, items)
    else:
        with _forked(work, items, workers) as results:
            yield results


@contextmanager
def spread(work: Callable[[T], R], items: Sequence[T], *, always: bool = False) -> Iterator[Iterator[R]]:
    """`map`, in forked workers if the items lie on disk, or `always`. What `work` changes there is lost."""
    with in_chunks(lambda chunk: [work(items[at]) for at in chunk], items, _CHUNK, always=always) as results:
        yield chain.from_iterable(results)


def in_chunks(
    work: Callable[[range], R], items: Sequence[Any], size: int, *, always: bool = False
) -> AbstractContextManager[Iterator[R]]:
    """`spread` for work on `size` positions at a time. A launched process works alone: the others may not call this."""
    chunks = [range(len(items))[start : start + size] for start in range(0, len(items), size)]
    return mapping(work, chunks) if (always or is_on_disk(items)) and not launched() else nullcontext(map(work, chunks))


@contextmanager
def _forked(work: Callable[[T], R], items: Sequence[T], count: int) -> Iterator[Iterator[R]]:
    """Each worker has a pipe of its own, which ends when it dies. The standard pool's shared pipe would hang."""
    idle: SimpleQueue[Connection] = SimpleQueue()

    def ask_a_worker(index: int) -> Any:
        pipe = idle.get()
        try:
            pipe.send(index)
            result, trace = pipe.recv()
        except (EOFError, OSError) as error:
            raise RelcfError(_DIED) from error
        finally:
            idle.put(pipe)
        if trace:
            raise result from RuntimeError(f"In a worker process:\n{trace}")
        return result

    def results() -> Iterator[R]:
        futures = (threads.submit(ask_a_worker, index) for index in range(len(items)))
        waiting = deque(islice(futures, _AHEAD * count))
        while waiting:
            waiting.extend(islice(futures, 1))
            yield waiting.popleft().result()

    with ThreadPoolExecutor(count) as threads, ExitStack() as workers:
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            worker = multiprocessing.get_context("fork").Process(target=_serve, args=(work, items, theirs))
            with theirs:
                worker.start()
            workers.callback(worker.join)
            workers.callback(worker.kill)
            idle.put(ours)
        yield results()


def _serve(work: Callable[[T], R], items: Sequence[T], pipe: Connection) -> None:
    gc.freeze()  # A collection writes to every object that it visits, and so would copy the parent's.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent stops its workers.
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()
    for index in iter(pipe.recv, None):
        try:
            pipe.send((work(items[index]), None))
        except Exception as error:
            sendable = RuntimeError(f"{type(error).__name__}: {error}")
            with suppress(Exception):  # Not every exception can be rebuilt in the parent.
                sendable = pickle.loads(pickle.dumps(error))
            pipe.send((sendable, traceback.format_exc()))


def _exit_with_the_parent() -> None:
    """A worker that outlived a killed build would hold its folder's lock for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
