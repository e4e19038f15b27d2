"""The warning that `memory` keeps a table short of its capacity."""

import warnings

_warned: set[int] = set()


def warn(shortage: tuple[int, str, int, int, int, int]) -> None:
    """Called by writers. A process warns once for each table."""
    table_id, name, held, capacity, memory, needed = shortage
    if table_id not in _warned:
        _warned.add(table_id)
        warnings.warn(
            f"table {name!r} evicts with {held:,} held, short of its capacity of {capacity:,}, "
            f"because memory={memory:_} is used up; memory={needed:_} would be enough",
            RuntimeWarning,
            stacklevel=2,
        )
