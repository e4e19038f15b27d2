"""The exceptions. Each derives from `Error`, and from the built-in that fits."""


class Error(Exception):
    """The base of all of replayring's exceptions."""

    written: int = 0
    """How many rows an `extend` had added to each stream before its wait failed."""


class SchemaError(Error, ValueError):
    """A wrong field, option or value, or a call out of order."""


class NotFound(Error, FileNotFoundError):
    """There is no such table or consumer."""


class Exists(Error, FileExistsError):
    """The name is in use."""


class NoSpace(Error, MemoryError):
    """There is too little memory, or for a checkpoint too little disk."""


class Timeout(Error, TimeoutError):
    """A wait ran out. The message says what it was for."""


class Evicted(Error, KeyError):
    """An id cannot be drawn."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class Busy(Error):
    """Every seat, slot or lease is held, or another process holds the consumer's name."""


class Closed(Error):
    """The handle is closed or came through a fork, or the table was shut down."""


class Corrupt(Error):
    """A file is damaged, or is not one of replayring's."""


class SystemFailure(Error, OSError):
    """A system call failed; `errno` has its error."""


class Denied(SystemFailure, PermissionError):
    """The system refused access, as to another user's table."""


# Tracebacks then show the public names.
for _class in (Error, *Error.__subclasses__(), Denied):
    _class.__module__ = "replayring"
