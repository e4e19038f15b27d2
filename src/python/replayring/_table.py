"""The methods of a table that need not be fast."""

import enum
import json
import operator
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _checkpoints, _core, _episodes, _extras, _fields, _names, _nesting, _values, _views
from ._checkpoints import Checkpoint, Directory, Io, Progress
from ._errors import Closed, SchemaError
from ._names import Path

Autoreset = Literal["next_step", "same_step", "disabled"]
Pad = Literal["reset", "zero", "edge"]


class Table(_core.TableBase):
    """A table in shared memory or on a disk, from `create()`, `open()` or `load()`.

    `len()` counts its rows, or for episodes its steps. Threads may share it. It pickles as a
    reference, so it can be passed to other processes of this machine.
    """

    __slots__ = ("_loaded", "_opened_with")
    _loaded: Checkpoint
    _opened_with: tuple[bool, bool]  # `monitor` and `prefault`, if either was set

    @property
    def fields(self) -> dict[str, Any]:
        """The schema, as nested dicts of `Field`. `create()` takes it."""
        fields = super().fields
        return _fields.Episodes(fields) if self._episodes else fields

    def stats(self) -> dict[str, Any]:
        """Sizes, counters, and who holds and waits for what, as `replayring stats --json` has."""
        stats: dict[str, Any] = json.loads(self._stats())
        return stats

    @property
    def file(self) -> str | None:
        """The absolute path of a table on a disk, which is also its `name`; or else None."""
        return self.name if self.name.startswith("/") else None

    @property
    def loaded(self) -> Checkpoint | None:
        """How the load went, if this handle came from `load()`."""
        return getattr(self, "_loaded", None)

    def save(
        self,
        path: Directory,
        *,
        full: bool = False,
        io: Io = "auto",
        direct: bool = True,
        timeout: float | None = None,
        progress: Progress | None = None,
    ) -> Checkpoint:
        """Saves the table in a directory, in place of any checkpoint there. Nobody waits for it.

        Whatever happens, the directory holds the old checkpoint or the new one, whole.

        full: writes every row, and not only those that the directory lacks.
        io: "io_uring", "plain" for pread and pwrite, or "auto" for the first that works.
        direct: uses O_DIRECT if the filesystem allows it.
        timeout: how long to wait for another save or load in that directory; then `Busy`.
        progress: is called with the bytes done and to do, up to 20 times a second.
        """
        options = {"full": full, "io": io, "direct": direct, "timeout": timeout}
        saved = Checkpoint(**self._save(*_checkpoints.arguments(path, progress, **options)))
        if saved.missed > saved.rows:
            warnings.warn(
                f"writers overtook {saved.missed:,} of {saved.missed + saved.rows:,} rows before "
                "they were saved; slow them down, or save more often or to a faster disk",
                RuntimeWarning,
                stacklevel=2,
            )
        return saved

    def writer(
        self,
        index: int | None = None,
        *,
        timeout: float | None = 5,
        paced: bool = True,
        prefault: bool = False,
    ) -> _core.Writer:
        """Takes a seat: `index`, or else a dead writer's first, then the emptiest free one.

        Raises `Busy` if there is none within `timeout` seconds. With `paced=False` the writer
        never waits for samplers, but its rows count. `prefault` takes the seat's page faults now,
        so that the first lap is as quick as later ones.
        """
        options = {"index": index, "timeout": timeout, "paced": paced, "prefault": prefault}
        return self._writer(options)

    def vector_writer(
        self,
        index: int | None = None,
        *,
        autoreset: Autoreset | enum.Enum | None = None,
        timeout: float | None = 5,
        paced: bool = True,
        prefault: bool = False,
    ) -> _core.VectorWriter:
        """As `writer()`, for calls with a leading axis of one entry per stream.

        `step()` needs `autoreset`: pass the `autoreset_mode` that you made the environments with.
        Their `metadata` may hold another's, since some versions of Gymnasium share that dict.
        """
        mode = _mode_named(autoreset.name if isinstance(autoreset, enum.Enum) else autoreset)
        options = {"index": index, "autoreset": mode, "timeout": timeout, "paced": paced}
        return self._vector_writer({**options, "prefault": prefault})

    def updater(self, *, timeout: float | None = 5) -> _core.Updater:
        """Becomes the one that may change the table's mutable fields.

        Raises `Busy` if another still is after `timeout` seconds.
        """
        return self._updater({"timeout": timeout})

    def sampler(
        self,
        *,
        seed: int | None = None,
        fields: Iterable[str | Path] | None = None,
        writers: Iterable[int] | None = None,
        stack: int | Mapping[Any, Any] | None = None,
        offsets: Mapping[Any, Any] | None = None,
        pad: Pad | Mapping[Any, Any] = "reset",
        n_step: int = 1,
        gamma: float | None = None,
        length: int | None = None,
        period: int = 1,
        partial: bool = False,
        complete: bool = False,
        from_start: bool = False,
        alpha: float | None = None,
        epsilon: float = 1e-6,
        paced: bool = True,
        local: bool = False,
    ) -> _core.Sampler:
        """Opens a sampler, which draws rows, or from episodes transitions.

        seed: the same seed and the same rows give the same batches.
        fields: returns only these. A tuple such as `("obs", "pixels")` names a nested one.
        writers: draws only from these seats.
        stack: stacks this many observations on a new first axis; or a dict of that, by field.
        offsets: returns only these fields, each at these steps from the view's own. A list of
            steps gives a new first axis, and an int gives none. `batch.masks` shows the padding.
        pad: what lies outside an episode. "reset" repeats its first observation before it, and
            gives zeros for all else. "edge" repeats the nearest value. With `offsets`, it may be
            a dict by field.
        n_step, gamma: sums discounted rewards, and adds "discount" and "steps".
        length, period: draws sequences of `length`, which start at every `period`th step.
        partial: also draws views that are cut short. Sequences then have a "mask".
        complete, from_start: draws only from episodes that are over; only their first steps.
        alpha, epsilon: draws a view in proportion to `(priority + epsilon) ** alpha`.
        paced: if false, never waits for writers, and its samples do not count.
        local: draws only from the writers on this thread's NUMA node, if they have nodes.
        """
        _extras.meet_jax()
        options = {
            "seed": seed,
            "seeded": seed is not None,
            "fields": _names.selection(fields),
            "writers": writers,
            **_views.offset_options(offsets, pad),
            "n_step": n_step,
            "gamma": gamma,
            "length": length,
            "period": period,
            "partial": partial,
            "complete": complete,
            "from_start": from_start,
            "alpha": alpha,
            "epsilon": epsilon,
            "paced": paced,
            "local": local,
        }
        if isinstance(stack, Mapping):
            return self._sampler({**options, "stacks": self._stacks(stack)})
        return self._sampler({**options, "stack": stack})

    def follower(
        self,
        consumer: str | None = None,
        *,
        start: Literal["oldest", "newest"] = "oldest",
        fields: Iterable[str | Path] | None = None,
        writers: Iterable[int] | None = None,
        timeout: float | None = 1,
        auto_ack: bool = True,
        length: int | None = None,
    ) -> _core.Follower:
        """Opens a follower, which reads each ring in order.

        Without `consumer` it never holds a writer back, and counts what it loses. As one of the
        table's named consumers it loses nothing, and resumes after what that name last
        acknowledged; `timeout` is how long to wait for the name's present follower to close.
        With `auto_ack=False`, only `ack()` acknowledges, and no read does.
        `fields` and `writers` are as for `sampler()`. `fields` may also name "first", which is
        true where a row does not continue the last that this follower read of its stream.
        With `length`, each row of a read is an unroll of so many steps of one stream. Unrolls do
        not overlap, run on across the ends of episodes, and have "first".
        """
        _extras.meet_jax()
        options = {"consumer": consumer, "start": start, "writers": writers, "timeout": timeout}
        manual_ack = not _values.as_flag(auto_ack, "auto_ack")
        return self._follower(
            {
                **options,
                "fields": _names.selection(fields),
                "manual_ack": manual_ack,
                "length": length,
            }
        )

    def packer(
        self,
        consumer: str | None = None,
        *,
        writer: int = 0,
        host: str | None = None,
        max_bytes: int = 8 << 20,
        newest: bool = False,
        timeout: float | None = 1,
    ) -> _core.Packer:
        """Opens a packer, which turns one seat's rows into parcels for a table on another host.

        consumer: one of the table's named consumers, so that writers wait until their rows have
            arrived. The table must then have one seat. Without it they may cause a gap.
        writer: the seat, which is called the source of the parcels.
        host: what the other table's stats call this end. The default is the host's name.
        max_bytes: the most in a parcel, unless a single row needs more.
        newest: packs only each stream's newest plain row, as for weights.
        timeout: how long to wait for the consumer's present holder to close.
        """
        options = {"consumer": consumer, "writer": writer, "host": host, "max_bytes": max_bytes}
        return self._packer({**options, "newest": newest, "timeout": timeout})

    def unpacker(
        self,
        parcel: bytes | bytearray | memoryview,
        index: int | None = None,
        *,
        replace: bool = False,
        paced: bool = True,
        timeout: float | None = 5,
    ) -> _core.Unpacker:
        """Takes a seat for the source of this parcel, and adds none of its rows.

        The table must have `remote=True`, and the source's fields and number of streams. The seat
        stays the source's until `drop_source()`, also across a save and a load.

        index: the seat. The default is the source's own, or else a free one that has no source.
        replace: takes seat `index` even from another source, which is refused from then on.
        paced, timeout: as for `writer()`.
        """
        options = {"index": index, "replace": replace, "paced": paced, "timeout": timeout}
        return self._unpacker(parcel, options)

    def priorities(self, ids: ArrayLike) -> NDArray[np.float64]:
        """The priority of each id, in any shape. It is NaN where the row is evicted."""
        return _episodes.priorities(self, ids)

    def locate(self, ids: ArrayLike) -> _episodes.Location:
        """Where in its episode each of these steps is."""
        return _episodes.locate(self, ids)

    def shift(self, ids: ArrayLike, steps: ArrayLike) -> NDArray[np.int64]:
        """The ids that are `steps` later in their streams. The two arguments broadcast.

        It gives -1 for a step that is not held or is of another episode, and for an id of -1. On
        plain rows, a writer's tenure takes the place of an episode.
        """
        return _episodes.shift(self, ids, steps)

    def list_episodes(self) -> dict[str, NDArray[Any]]:
        """Arrays with an entry for each episode that has a step here: ring by ring, oldest first.

        id, steps, reward: its first step that is held, how many are, and their rewards' sum.
        writer, stream: where it is.
        terminated, truncated: how it ended, if it has. One that was cut is truncated.
        whole: it is over, and none of it is evicted.
        """
        return _episodes.list_episodes(self)

    def episode(self, id: int | np.integer[Any]) -> _core.Batch:
        """The transitions that are held of this step's episode, in order; or raises `Evicted`."""
        return _episodes.episode(self, id)

    def _stacks(self, stack: Mapping[Any, Any]) -> list[int]:
        """The frames to stack for each field of the observation."""
        if not self._episodes:
            raise SchemaError("stack: only a table of episodes has observations to stack")
        paths = [leaf.path or ("obs",) for leaf in _fields.flatten(self.fields["obs"])]
        stacks = dict.fromkeys(paths, 0)
        # Shortest first, so that a field's own entry counts, and not that of a dict around it.
        for prefix, frames in sorted(_stack_entries(stack), key=lambda entry: len(entry[0])):
            covered = [path for path in paths if path[: len(prefix)] == prefix]
            if not covered:
                known = ", ".join(repr(path[0] if len(path) == 1 else path) for path in paths)
                raise SchemaError(
                    f"stack: the observation has no {_names.quote(prefix)}, only {known}"
                )
            stacks.update(dict.fromkeys(covered, frames))
        return list(stacks.values())

    def __reduce__(self) -> tuple[Any, ...]:
        if self.closed:
            raise Closed("the table is closed")
        hints, opened_with = _nesting.hints.get(self._id), getattr(self, "_opened_with", ())
        if hints or opened_with:
            return _reopen, (self.name, self._id, hints, *opened_with)
        return _reopen, (self.name, self._id)

    def __repr__(self) -> str:
        if self.closed:
            return f"<replayring.Table {self.name!r}, closed>"
        held = f"{len(self):,} steps in" if self._episodes else f"{len(self):,} of"
        return f"<replayring.Table {self.name!r}: {held} {self.capacity:,} rows>"


def _mode_named(name: Any) -> Any:
    """Gymnasium also spells a mode "NextStep" and "NEXT_STEP". What is no mode stays as it is."""
    modes = {mode.replace("_", ""): mode for mode in get_args(Autoreset)}
    return modes.get(re.sub("[-_ ]", "", name).lower(), name) if isinstance(name, str) else name


def _stack_entries(stack: Mapping[Any, Any]) -> Iterator[tuple[Path, int]]:
    for path, value in _views.entries(stack):
        if not (hasattr(value, "__index__") and 1 <= operator.index(value) < 2**32):
            raise SchemaError(
                f"stack: expected a number of frames for {path[-1]!r}, got {value!r:.80}"
            )
        yield path, value


def open_with(monitor: bool, prefault: bool, **options: Any) -> Table:
    table = _core.open({"monitor": monitor, "prefault": prefault, **options})
    if monitor or prefault:
        table._opened_with = (monitor, prefault)
    return table


def _reopen(
    name: str,
    table_id: int,
    hints: dict[Path, _nesting.Hint] | None = None,
    monitor: bool = False,
    prefault: bool = False,
) -> Table:
    _nesting.remember(table_id, hints or {})
    where = {"file": os.fsencode(name)} if name.startswith("/") else {"name": name}
    return open_with(monitor, prefault, id=table_id, **where)
