import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from multiprocessing.connection import Connection

import pytest

from relcf._support import parallel, spool
from relcf.errors import RelcfError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")

SLEEPERS = """
import multiprocessing, os, signal, time
from relcf._support import parallel

def work(item):
    os.write(1, b"working\\n")
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
multiprocessing.set_start_method("spawn")
parallel.cores = lambda: 2
with parallel.mapping(work, range(4)) as results:
    list(results)
"""


@pytest.fixture
def mapped(monkeypatch):
    def run(work):
        with parallel.mapping(work, range(6)) as results:
            return list(results)

    monkeypatch.setattr(parallel, "cores", lambda: 2)
    before = set(multiprocessing.active_children()), set(threading.enumerate())
    yield run
    assert set(multiprocessing.active_children()) <= before[0] and set(threading.enumerate()) <= before[1]


def test_results_come_from_workers_in_the_order_of_the_items(mapped):
    def work(item):
        time.sleep(0.1 * (item == 0))
        return item, os.getpid()

    items, processes = zip(*mapped(work), strict=True)
    assert items == tuple(range(6)) and os.getpid() not in processes


@pytest.mark.parametrize(("size", "in_workers"), [(0, False), (spool.IN_MEMORY, False), (spool.IN_MEMORY + 1, True)])
def test_only_items_on_disk_are_spread_over_workers(size, in_workers, mapped):
    with parallel.spread(lambda item: (item, os.getpid()), spool.Spool().of(range(size))) as made:
        results = list(made)
    assert [item for item, _ in results] == list(range(size))
    assert all((process != os.getpid()) == in_workers for _, process in results)


def test_workers_do_not_run_far_ahead_of_a_slow_reader(mapped, tmp_path):
    with parallel.mapping(lambda item: (tmp_path / str(item)).touch(), range(100)) as results:
        next(results)
        time.sleep(0.2)
        assert len(list(tmp_path.iterdir())) < 10


def test_workers_stop_when_their_reader_fails(mapped):
    others = set(multiprocessing.active_children())
    with pytest.raises(ZeroDivisionError), parallel.spread(abs, spool.Spool().of(range(20_000))) as results:
        workers = set(multiprocessing.active_children()) - others
        _ = 1 / next(results)
    assert len(workers) == 2 and not any(worker.is_alive() for worker in workers)


def test_a_launched_process_spreads_without_the_others(mapped, monkeypatch):
    monkeypatch.setattr(parallel, "launched", object)
    with parallel.spread(lambda item: os.getpid(), spool.Spool().of(range(20_000))) as results:
        assert set(results) == {os.getpid()}


def test_an_exception_in_a_worker_is_raised_with_its_traceback(mapped):
    with pytest.raises(ZeroDivisionError) as raised:
        mapped(lambda item: 1 / (item - 3))
    assert "1 / (item - 3)" in str(raised.value.__cause__)


class TwoPartError(Exception):
    def __init__(self, field, problem):
        super().__init__(f"{field} is {problem}")


def test_an_exception_that_cannot_be_sent_is_still_named(mapped):
    def work(item):
        raise TwoPartError("title", "empty")

    with pytest.raises(RuntimeError, match="TwoPartError: title is empty"):
        mapped(work)


def test_a_worker_that_dies_while_it_sends_a_result_stops_the_work(mapped):
    def send_half(connection, content):
        os.write(connection.fileno(), len(content).to_bytes(4) + content[: len(content) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    def work(item):
        if item == 3:
            Connection._send_bytes = send_half

    with pytest.raises(RelcfError, match="A worker process died"):
        mapped(work)


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_workers_end_with_a_killed_or_interrupted_parent(send, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SLEEPERS], start_new_session=True, text=True, **pipes) as parent:
        assert [parent.stdout.readline() for _ in range(2)] == ["working\n"] * 2
        send(parent.pid, number)
        _, said = parent.communicate(timeout=60)  # The pipes close only when the workers, which share them, have ended.

    assert (parent.returncode, said.count("Traceback")) == (-number, number == signal.SIGINT)
