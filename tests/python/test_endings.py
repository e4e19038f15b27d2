"""Every wait heeds its timeout, Ctrl-C, close(), a shutdown and a fork.

That holds for a call that waits in the library, and for one that is queued behind such a call. The
quick tests are a seeded choice of the combinations, and the slow ones are the rest.
"""

import os
import random
import sys
import time

import pytest
import waits
from serials import PATIENCE, until_waiting

import replayring as rr

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

PLACES = [(wait, "alone") for wait in waits.IN_TURNS + waits.ON_A_TABLE]
PLACES += [(wait, "queued") for wait in waits.IN_TURNS]
# Stats do not show a monitor's wait, so nothing can be queued behind it for certain.
PLACES += [(waits.waiting_monitor, "alone")]
WITH_OPEN = [*PLACES, (waits.waiting_for_a_table, "alone")]


def in_each(places, *, seed, quick=7):
    chosen = random.Random(seed).sample(places, quick)
    cases = [
        pytest.param(
            place,
            id=f"{place[0].__name__}-{place[1]}",
            marks=() if place in chosen else pytest.mark.slow,
        )
        for place in places
    ]
    return pytest.mark.parametrize("wait", cases, indirect=True)


@pytest.fixture
def wait(request, pool):
    """One of waits.py. It fails the test if the wait only ran out."""
    make, place = request.param
    table, handle, call = make()
    began = time.monotonic()
    if place == "queued":
        pool.submit(call)
        until_waiting(table)
    yield table, handle, call
    if table:
        handle.close()
    assert time.monotonic() - began < PATIENCE


@in_each(WITH_OPEN, seed=1)
def test_a_timeout_ends_a_wait_and_not_before_its_time(wait):
    _, _, call = wait
    for timeout in (0, 0.005):
        began = time.monotonic()
        try:
            result = call(timeout=timeout)
        except (rr.Timeout, rr.Busy, rr.NotFound):
            result = None
        assert result is None or result is False or len(result.ids) == 0
        assert time.monotonic() - began >= timeout


@in_each(WITH_OPEN, seed=2)
def test_ctrl_c_ends_a_wait(wait, soon, interrupt):
    _, _, call = wait
    with pytest.raises(KeyboardInterrupt):
        soon(interrupt)
        call()


@pytest.mark.parametrize("make", [waits.waiting_sampler, waits.waiting_follower])
def test_a_reader_that_ctrl_c_has_stopped_is_not_shown_as_waiting(make, soon, interrupt):
    table, _, call = make()
    with pytest.raises(KeyboardInterrupt):
        soon(interrupt)
        call()
    assert not any(holder["waiting_for"] for holder in table.stats()["readers"])


@in_each(PLACES, seed=3)
def test_close_from_another_thread_ends_a_wait(wait, soon):
    _, handle, call = wait
    with pytest.raises(rr.Closed, match="closed"):
        soon(handle.close)
        call()


@in_each(PLACES, seed=4, quick=4)
def test_close_in_a_signal_handler_ends_a_wait(wait, on_signal):
    _, handle, call = wait
    with pytest.raises(rr.Closed, match="closed"):
        on_signal(handle.close)
        call()


@in_each(PLACES, seed=5, quick=len(PLACES))
def test_shutdown_ends_a_wait_now_and_later(wait, soon):
    table, _, call = wait
    assert not table.is_shut_down
    soon(table.shutdown)
    for _ in range(2):
        with pytest.raises(rr.Closed, match="shut"):
            call()
    assert table.is_shut_down


@in_each(WITH_OPEN, seed=6, quick=4)
def test_a_fork_in_a_signal_handler_ends_the_childs_wait(wait, on_signal):
    _, _, call = wait
    parent, status = os.getpid(), 1

    def fork():
        if child := os.fork():
            sys.exit(os.waitpid(child, 0)[1])

    try:
        on_signal(fork)
        call()
    except SystemExit as ended:
        status = ended.code
    except rr.Closed as error:
        status = 0 if "fork" in str(error) and os.getpid() != parent else 1
    finally:
        if os.getpid() != parent:
            os._exit(status)
    assert status == 0
