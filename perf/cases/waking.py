"""Readers that sleep between messages. The sender has one core, and they share another."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import CORES, Child, Rounds

MESSAGES = 400


def _timed_receiver(feed: Any) -> Callable[[int], Any]:
    receive = feed.receiver()

    def work(count: int) -> Any:
        began = time.process_time()
        return receive(count), time.process_time() - began

    return work


def wake(library: Any, readers: int, **options: Any) -> Rounds:
    with contextlib.ExitStack() as stack:
        feed = stack.enter_context(contextlib.closing(library.Feed(**options)))

        def start(job: Any, core: int) -> Child:
            child = stack.enter_context(contextlib.closing(Child(job, core)))
            child.answer()
            return child

        sender = start(feed.sender, CORES[0])
        receivers = [start(lambda: _timed_receiver(feed), CORES[-1]) for _ in range(readers)]
        while True:
            for child in (*receivers, sender):
                child.ask(MESSAGES)
            sender.answer()
            delays, used = zip(*(child.answer() for child in receivers), strict=True)
            yield {
                "time": float(np.median(delays)) / 1e9,
                "tail": float(np.percentile(delays, 99)) / 1e9,
                "cpu": float(np.mean(used)) / MESSAGES,
            }
