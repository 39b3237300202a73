"""Rebuild copies of a folder, stopping each build at another moment. Forked, so the libraries load only once."""

import os
import resource
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import relcf
from relcf.backends.embedding.cache import VectorCache
from relcf.dataset import build as building
from relcf.methods.covered import guarded

ORIGINAL, WORK = map(Path, sys.argv[1:])
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.


def stop_in(owner, name, how=signal.SIGKILL):
    return lambda: setattr(owner, name, lambda *arguments, **options: signal.raise_signal(how))


def kill_at_change(n):
    changes = count(1)

    def hook(event, arguments):
        if event in ("os.rename", "os.remove", "os.rmdir") and os.path.lexists(arguments[0]) and next(changes) == n:
            signal.raise_signal(signal.SIGKILL)

    return lambda: sys.addaudithook(hook)


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))


def start(name, prepare, **options):
    if not (WORK / name).exists():
        shutil.copytree(ORIGINAL, WORK / name)
    if child := os.fork():
        return child
    try:
        prepare()
        relcf.build(WORK / name, **{"sample": True, "limit": 20, "variants": 1, "seed": 1} | options)
        os._exit(0)
    finally:
        os._exit(1)


def finishes(child):
    return os.waitpid(child, 0)[1] == 0


assert not finishes(start("reading", stop_in(building, "read_source")))
assert not finishes(start("embedding", stop_in(VectorCache, "put"), cache_dir=WORK / ".cold"))
assert not finishes(start("swapping", stop_in(guarded, "rewrite")))
assert not finishes(start("ctrl-c", stop_in(building, "install", signal.SIGINT)))
assert not finishes(start("full-disk", fill_the_disk))
for n in count(1):
    if finishes(start(f"change-{n}", kill_at_change(n))):
        break
assert all(map(finishes, [start("two-at-once", lambda: None, seed=seed) for seed in (1, 2)]))
