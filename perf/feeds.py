"""What the libraries' feeds share. A feed carries messages of 64 bytes at 1 kHz, one way."""

import time
from collections.abc import Callable

import numpy as np
from loops import native
from numpy.typing import NDArray
from timing import require

DEPTH = 256

# Each takes a count of messages. A receiver gives the nanoseconds that each took to arrive.
Sender = Callable[[int], None]
Receiver = Callable[[int], NDArray[np.int64]]


def native_sender(feed: int) -> Sender:
    return lambda count: require(not native("feed_send", feed, count), "a message was not sent")


def native_receiver(feed: int) -> Receiver:
    def receive(count: int) -> NDArray[np.int64]:
        delays = np.zeros(count, np.int64)
        require(not native("feed_receive", feed, count, delays), "a message was lost")
        return delays

    return receive


def python_sender(send: Callable[[int, int], object]) -> Sender:
    """`send` takes the time and the message's number."""

    def send_all(count: int) -> None:
        began = time.monotonic()
        for number in range(count):
            time.sleep(max(0, began + (number + 1) / 1000 - time.monotonic()))
            send(time.monotonic_ns(), number)

    return send_all


def python_receiver(receive: Callable[[], tuple[int, int]]) -> Receiver:
    def receive_all(count: int) -> NDArray[np.int64]:
        delays = []
        for number in range(count):
            sent_at, got = receive()
            delays.append(time.monotonic_ns() - sent_at)
            require(got == number, "a message was lost")
        return np.array(delays)

    return receive_all
