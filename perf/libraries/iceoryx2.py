"""iceoryx2, through its own Python binding. Its worker has a /tmp and a /dev/shm of its own."""

import ctypes
from typing import Any

import feeds
import iceoryx2 as iox2


class Message(ctypes.Structure):
    _fields_ = (
        ("sent_at", ctypes.c_int64),
        ("number", ctypes.c_int64),
        ("rest", ctypes.c_char * 48),
    )


class Feed:
    """Publish and subscribe carries the message, and an event wakes the reader."""

    def _services(self) -> tuple[Any, Any]:
        iox2.set_log_level(iox2.LogLevel.Error)
        self.node = iox2.NodeBuilder.new().create(iox2.ServiceType.Ipc)
        name = iox2.ServiceName.new("feed")
        messages = self.node.service_builder(name).publish_subscribe(Message)
        return (
            messages.subscriber_max_buffer_size(feeds.DEPTH).open_or_create(),
            self.node.service_builder(name).event().open_or_create(),
        )

    def sender(self) -> feeds.Sender:
        messages, events = self._services()
        publisher, notifier = (
            messages.publisher_builder().create(),
            events.notifier_builder().create(),
        )

        def send(sent_at: int, number: int) -> None:
            publisher.send_copy(Message(sent_at, number))
            notifier.notify()

        return feeds.python_sender(send)

    def receiver(self) -> feeds.Receiver:
        messages, events = self._services()
        subscriber, listener = (
            messages.subscriber_builder().create(),
            events.listener_builder().create(),
        )

        def receive() -> tuple[int, int]:
            while (sample := subscriber.receive()) is None:
                listener.blocking_wait()
            message = sample.payload().contents
            return message.sent_at, message.number

        return feeds.python_receiver(receive)

    def close(self) -> None:
        """Its files go with the worker's own /tmp and /dev/shm."""
