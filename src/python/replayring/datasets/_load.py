"""The one loader: episodes from any format's reader, into a table that holds them all."""

import contextlib
from collections.abc import Generator, Iterable
from typing import Any, cast, get_args

import numpy as np

from .. import _catalog
from .._errors import Exists, NoSpace, SchemaError
from .._table import Table
from . import _ends, _formats, _report, _room
from ._files import fault
from ._formats import Format
from ._report import Progress, Summary
from ._schema import Schema, TooNarrow
from ._source import Episode, Last, Request, Source


def load(
    source: Any,
    format: Format | None = None,
    *,
    fields: Iterable[str] | None = None,
    ends: _ends.Option = None,
    last: Last | None = None,
    progress: Progress = None,
    **create_options: Any,
) -> Table:
    """Makes a table of episodes that holds a whole data set. It appears only once it is whole.

    Raises `Corrupt` or `NotFound` for a damaged or missing file, `SchemaError` if it needs an
    option, and `NoSpace`.

    source: a path, a Minari data set, or the id of one on this machine.
    format: needed for "d4rl" and "ogbench". The others say what they are.
    fields: reads only these, by the source's names or their first parts. The observation, the
        action and the reward are each read whole unless it names a part of them.
    ends: more arrays that mark each episode's last step, or a time limit in steps; or a dict
        from those to "terminated", "truncated" or "ignored".
    last: where the source lacks an episode's last observation, "drop" leaves that step out and
        "repeat" repeats the one before. A step that terminated is always kept. The default is
        "drop" for D4RL, and otherwise "repeat".
    progress: by default it prints a summary, and on a terminal a bar. True forces the bar, and
        False is silent. A function is called with the steps done and in all, in place of both.
    create_options: those of `replayring.create()`. `capacity` may add room.
    """
    table, summary = load_with_summary(source, format, fields, ends, last, progress, create_options)
    _report.show(summary, progress)
    return table


def _names(fields: Any) -> list[str] | None:
    if fields is None:
        return None
    names = list(fields) if np.iterable(fields) and not isinstance(fields, str) else [fields]
    if not all(isinstance(name, str) for name in names):
        raise SchemaError(f"fields: expected a list of the source's names, got {fields!r:.80}")
    return names


def load_with_summary(
    given: Any,
    format: Format | None,
    fields: Iterable[str] | None,
    ends: _ends.Option,
    last: Last | None,
    progress: Progress,
    options: dict[str, Any],
) -> tuple[Table, Summary]:
    if last is not None and last not in get_args(Last):
        raise SchemaError(f'last: expected "drop" or "repeat", got {last!r:.80}')
    _report.check(progress)
    request = Request(_names(fields), _ends.parse(ends))
    source = _formats.open_source(given, format, request)
    widened: dict[str, np.dtype[Any]] = {}
    while True:
        try:
            return Import(source, last or source.last, widened).run(options, progress)
        except TooNarrow as narrow:
            widened[narrow.name] = narrow.dtype


class Import:
    """One attempt. It holds one episode at a time, and lets it go before it reads the next."""

    def __init__(self, source: Source, last: Last, widened: dict[str, np.dtype[Any]]) -> None:
        self.source, self.last, self.widened = source, last, widened
        self.episodes = cast(Generator[Episode, None, None], source.read(list(source.columns)))
        self.episode: Episode | None = None
        self.summary = Summary("imported", notes=list(source.notes))

    def _advance(self) -> None:
        self.episode = None
        self.episode = next((episode for episode in self.episodes if episode.steps), None)

    def run(self, options: dict[str, Any], progress: Progress) -> tuple[Table, Summary]:
        source = self.source
        if may_open := options.get("if_exists") == "open":
            options = {**options, "if_exists": "error"}
        with contextlib.closing(self.episodes):
            self._advance()
            if self.episode is None:
                raise fault(source.path, "it has no steps", SchemaError)
            schema = Schema(source.columns, self.episode, self.widened)
            options, plan = _room.fit(source, schema, options)
            self.summary.bytes = plan.bytes
            try:
                with contextlib.ExitStack() as on_failure:
                    table = on_failure.enter_context(_room.draft(source, schema, options, plan))
                    self._fill(table, schema, progress, prefault=table.file is None)
                    table._publish()
                    on_failure.pop_all()
                return table, self.summary
            except Exists:
                if not may_open:
                    raise
            return self._open_alike(schema, options)

    def _open_alike(self, schema: Schema, options: dict[str, Any]) -> tuple[Table, Summary]:
        table = _catalog.open(options.get("name"), file=options.get("file"))
        if table.fields != schema.fields() or table.capacity < self.source.steps or not len(table):
            table.close()
            raise Exists(
                f'table "{table.name}" exists, but is empty, too small, or has other fields'
            )
        terminated = table.list_episodes()["terminated"]
        counts = len(terminated), int(terminated.sum()), len(table), self.summary.bytes
        return table, Summary("found a table with", *counts)

    def _fill(self, table: Table, schema: Schema, progress: Progress, prefault: bool) -> None:
        summary, meter = self.summary, _report.meter(progress, self.source.steps)
        with table.writer(0, paced=False, prefault=prefault) as writer, meter as show:
            while self.episode is not None:
                self._add(writer, schema, self.episode)
                show(summary.steps + summary.dropped)
                self._advance()
        if not summary.steps:
            problem = 'every episode has one step, which was dropped; pass last="repeat"'
            raise fault(self.source.path, problem, SchemaError)
        if len(table) < summary.steps:
            problem = f"`memory` has room for the text of {len(table):,} of its {summary.steps:,}"
            raise fault(self.source.path, f"{problem} steps; give more, or leave it out", NoSpace)
        if empty := self.source.episodes - summary.episodes:
            summary.notes.append(f"episodes that are left out, since they have no step: {empty:,}")

    def _add(self, writer: Any, schema: Schema, episode: Episode) -> None:
        drops = episode.lacks_last and self.last == "drop" and not episode.terminated
        self.summary.dropped += drops
        self.summary.repeated += episode.lacks_last and not drops
        if steps := episode.steps - drops:
            writer.add_episode(**schema.arguments(episode, steps))
            self.summary.count(steps, episode.terminated)
