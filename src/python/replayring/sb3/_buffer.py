"""The buffer that stands in for SB3's ReplayBuffer, DictReplayBuffer and NStepReplayBuffer."""

import functools
import inspect
import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsIndex

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common import buffers, preprocessing, type_aliases

from .. import _archive, _catalog, _checkpoints, _core, _fields
from .._errors import Evicted, SchemaError
from .._table import Table
from . import _arrays, _model

# There is always room for this many episodes in each environment, however short they are.
_FEWEST_EPISODES = 256
_CPU = torch.device("cpu")
# SB3's arrays, and the table's name for each that it holds.
_FIELDS = {
    "observations": "obs",
    "next_observations": "next_obs",
    "actions": "action",
    "rewards": "reward",
}
_ARRAYS = (*_FIELDS, "dones", "timeouts")
# The buffer itself supplies the other arguments of create().
_TABLE_OPTIONS = set(inspect.signature(_catalog.create).parameters)
_TABLE_OPTIONS -= {"fields", "capacity", "streams"}
_OPTIONS = {"stacked", "compress", "episode_length", *_TABLE_OPTIONS}
# Attributes that decide the table's fields and rings.
_LAYOUT = ("n_envs", "obs_shape", "action_dim", "observation_space", "action_space")
# Attributes that decide which of the positions are drawn.
_EXTENT = ("pos", "full", "buffer_size")


@dataclass
class _Handles:
    table: Table
    writer: _core.VectorWriter
    transitions: _core.Sampler
    rewards: _core.Sampler
    n_steps: int = 1
    gamma: float | None = None
    by_field: dict[tuple[str, ...], _core.Sampler] = field(default_factory=dict)

    def read(self, path: tuple[str, ...], ids: NDArray[np.int64]) -> Any:
        """One field of these steps."""
        if path not in self.by_field:
            self.by_field[path] = self.table.sampler(fields=[path], paced=False)
        values = self.by_field[path].get(ids)[path[0]]
        return values[path[1]] if len(path) > 1 else values

    def cut(self) -> None:
        """Ends the table's open episodes."""
        self.writer.close()
        self.writer = self.table.vector_writer()

    def sum_rewards(self, n_steps: int, gamma: float | None) -> None:
        """Makes the samplers give these returns."""
        if (n_steps, gamma) != (self.n_steps, self.gamma):
            _check_returns(n_steps, gamma)
            self.transitions, self.rewards = (
                self.table.sampler(n_step=n_steps, gamma=gamma, partial=True),
                self.table.sampler(fields=["reward"], length=n_steps, partial=True),
            )
            self.n_steps, self.gamma = n_steps, gamma


def _check_returns(n_steps: int, gamma: float | None) -> None:
    if n_steps < 1:
        raise SchemaError(f"n_steps: expected 1 or more, got {n_steps!r}")
    if n_steps > 1 and gamma is None:
        raise SchemaError(
            "n_steps needs gamma: put the model's in replay_buffer_kwargs too, or set the buffer's"
        )
    if gamma is not None and not 0 <= gamma <= 1:
        raise SchemaError(f"gamma: expected a number from 0 to 1, got {gamma!r}")


def _layout(value: Any) -> Any:
    """Of a space only the dtypes and shapes matter, and not its bounds."""
    if isinstance(value, Mapping):
        return {key: _layout(child) for key, child in value.items()}
    is_space = hasattr(value, "sample")
    return (value.dtype, preprocessing.get_obs_shape(value)) if is_space else value


class ReplayBuffer(buffers.ReplayBuffer):
    """Takes the place of SB3's ReplayBuffer, DictReplayBuffer and NStepReplayBuffer.

    It stores each observation once, and from the same seed draws the same batches as they do.
    Give these options as `replay_buffer_kwargs`:

    n_steps, gamma: n-step returns. SB3 passes neither on to a buffer of another class.
    stacked: observations are this many frames on their first axis, and each frame is stored
        once; or a dict of that, by key.
    compress: compresses observations, or those under a list of keys. Needs `memory`.
    episode_length: the mean length of an episode, or less. An episode takes a row more than its
        steps, so if they are shorter the buffer holds fewer than `buffer_size`, and warns.
    table_options: for `replayring.create()`, such as `name`, `file`, `memory` or `huge_pages`.

    `observations` and SB3's other arrays read from the table when indexed, and refuse writes.
    """

    _OWN_OPTIONS = ("n_steps", "gamma")

    def __init__(
        self,
        buffer_size: int,
        observation_space: Any,
        action_space: Any,
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        *,
        n_steps: int = 1,
        gamma: float | None = None,
        stacked: int | Mapping[str, int] | None = None,
        compress: bool | list[str] = False,
        episode_length: float = 16,
        **table_options: Any,
    ) -> None:
        # The parent's own constructor would allocate its arrays.
        buffers.BaseBuffer.__init__(
            self, max(buffer_size // n_envs, 1), observation_space, action_space, device, n_envs
        )
        _check_returns(n_steps, gamma)
        if unknown := [name for name in table_options if name not in _TABLE_OPTIONS]:
            raise TypeError(
                f"replay_buffer_kwargs: replayring's {type(self).__name__} has no option "
                f"{unknown[0]!r}; it takes its size and n_envs from the model. Its options are "
                f"{', '.join([*self._OWN_OPTIONS, *sorted(_OPTIONS)])}"
            )
        if not episode_length >= 1:
            raise SchemaError(f"episode_length: expected 1 or more, got {episode_length!r}")
        self.optimize_memory_usage = optimize_memory_usage
        self.handle_timeout_termination = handle_timeout_termination
        self.n_steps, self.gamma = n_steps, gamma

        observation = self._observation_fields(stacked, compress)
        action = self._maybe_cast_dtype(action_space.dtype), (self.action_dim,)
        self._fields = _fields.episodes(observation, action)
        frames = max(leaf.stacked or 1 for leaf in _fields.flatten(observation))
        episodes = max(int(self.buffer_size / episode_length), _FEWEST_EPISODES)
        rows = self.buffer_size + frames * (min(episodes, self.buffer_size) + 1)
        capacity = max(rows, n_steps + frames) * n_envs
        self._options: dict[str, Any] = dict(capacity=capacity, streams=n_envs, **table_options)
        if table_options.get("file") is not None:
            self._options["file"] = _checkpoints.absolute_file(table_options["file"])
        # This refuses bad options here, not in learn(). But a model that is loaded only to act may
        # be on a host that lacks the file's directory.
        in_memory: dict[str, Any] = {**self._options, "file": None}
        _catalog.plan(self._fields, **in_memory)

        # The step at each of SB3's positions, so that its random indices draw the same steps.
        self._ids = np.zeros((self.buffer_size, n_envs), np.int64)
        self._clear_endings()
        self._holds_all = True
        self._opened: _Handles | None = None
        self._model_watch = _model.ModelWatch()
        self._model_watch.compare(self)

    def _clear_endings(self) -> None:
        # What add() was told. The table cannot say, since it also marks the episodes that it cut.
        self._dones, self._timeouts = (np.zeros(self._ids.shape, bool) for _ in range(2))

    def _observation_fields(self, stacked: Any, compress: Any) -> Any:
        def field(space: Any, shape: Any, stacked: int | None, compress: bool) -> _fields.Field:
            return _fields.Field((space.dtype, shape), stacked=stacked, compress=compress)

        shapes = self.obs_shape if isinstance(self.obs_shape, dict) else {}
        stacks = stacked if isinstance(stacked, Mapping) else dict.fromkeys(shapes, stacked)
        compressed = list(shapes) if compress is True else list(compress or [])
        if unknown := [key for key in [*stacks, *compressed] if key not in shapes]:
            raise SchemaError(f"the observation has no key {unknown[0]!r}, only {list(shapes)}")
        if not shapes:
            return field(self.observation_space, self.obs_shape, stacked, compress)
        return {
            key: field(self.observation_space[key], shape, stacks.get(key), key in compressed)
            for key, shape in shapes.items()
        }

    @property
    def table(self) -> Table:
        """The table of episodes, with a stream for each environment. Any process may read it."""
        return self._handles.table

    @property
    def _handles(self) -> _Handles:
        # Made on first use: a model that is loaded only to act, or is about to load a buffer,
        # would otherwise reserve a whole table for nothing.
        return self._opened or self._open(_catalog.create(self._fields, **self._options))

    def _open(self, table: Table) -> _Handles:
        self._opened = _Handles(
            table,
            table.vector_writer(),
            table.sampler(partial=True),
            table.sampler(fields=["reward"], length=1, partial=True),
        )
        return self._opened

    def size(self) -> int:
        """The steps held for each environment."""
        held = len(self._opened.table) // self.n_envs if self._opened else 0
        return min(int(super().size()), held)

    def reset(self) -> None:
        """Empties the buffer, which then has a new table."""
        name, file = self._options.get("name"), self._options.get("file")
        if self._opened and (name or file):
            _catalog.remove(name, file=file, missing_ok=True)
        self._opened, self._holds_all = None, True
        self.__dict__.update(pos=0, full=False)
        # In place, since an array that the user holds must not look for old ids in the new table.
        for array in self._ids, self._dones, self._timeouts:
            array.fill(0)

    def add(
        self,
        obs: Any,
        next_obs: Any,
        action: Any,
        reward: Any,
        done: Any,
        infos: list[dict[str, Any]],
    ) -> None:
        """Adds a step for each environment."""
        writer = self._handles.writer
        try:
            ended, truncated = self._endings(done, infos)
            ids = writer.transition(
                self._by_environment(obs, self.obs_shape),
                np.asanyarray(action).reshape(self.n_envs, self.action_dim),
                np.asanyarray(reward).reshape(self.n_envs),
                self._by_environment(next_obs, self.obs_shape),
                ended > truncated,
                truncated,
            )
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            step = _model.Step(obs, next_obs, action, reward, done, infos)
            for fault in _model.step_faults(self, step, error):
                raise SchemaError(fault) from error
            raise
        position = self.pos % self.buffer_size
        self._ids[position], self._dones[position], self._timeouts[position] = ids, ended, truncated
        following = self.pos + 1
        # Past __setattr__(), whose checks are for the user's assignments.
        self.__dict__["pos"] = following % self.buffer_size
        self.__dict__["full"] = self.full or following >= self.buffer_size

    def _endings(self, done: Any, infos: list[dict[str, Any]]) -> tuple[Any, Any]:
        """Which episodes have ended, and which have met a time limit."""
        ended = np.asanyarray(done).reshape(self.n_envs)
        if ended.dtype != bool:
            if ((ended != 0) & (ended != 1)).any():
                raise SchemaError(f"done: expected 0 or 1 for each environment, got {ended}")
            ended = ended.astype(bool)
        truncated = np.zeros(self.n_envs, bool)
        if self.handle_timeout_termination:
            given = [info.get("TimeLimit.truncated", False) for info in infos]
            truncated[:] = np.array(given, bool).ravel()
        return ended, truncated

    def _by_environment(self, obs: Any, shape: Any) -> Any:
        """Adds the axis that a Discrete observation lacks, or that of a lone environment."""
        if isinstance(shape, dict):
            return {key: self._by_environment(obs[key], child) for key, child in shape.items()}
        obs = np.asanyarray(obs)
        if obs.ndim > len(shape):
            return obs
        wanted = (self.n_envs, *shape)
        return obs.reshape(wanted) if obs.ndim < 2 or _model.fits(obs.shape, wanted) else obs

    def sample(self, batch_size: int, env: Any = None) -> Any:
        """Draws transitions, and normalizes them if `env` is a VecNormalize."""
        if not (self.full or self.pos):
            raise SchemaError("the replay buffer is empty")
        self._model_watch.compare(self)
        if self._holds_all:
            # With optimize_memory_usage SB3 leaves out the oldest position, if there is another.
            kind = buffers.ReplayBuffer if self.buffer_size > 1 else buffers.BaseBuffer
            try:
                return kind.sample(self, batch_size, env)
            except Evicted:
                self._fall_short()
        transitions = self._transitions()
        # NumPy's global generator governs these draws too, as it does SB3's.
        transitions.state = int(np.random.randint(2**63))
        return self._samples(transitions.sample(batch_size, timeout=0), env)

    def _transitions(self) -> _core.Sampler:
        # Here and not on assignment, so that n_steps and gamma may be set in either order.
        handles = self._handles
        handles.sum_rewards(self.n_steps, self.gamma)
        return handles.transitions

    def _fall_short(self) -> None:
        """Some positions have lost their steps. From here on the table's own sampler draws."""
        self._holds_all = False
        warnings.warn(self._shortfall(), RuntimeWarning, stacklevel=3)

    def _shortfall(self) -> str:
        return (
            f"the replay buffer holds {len(self.table):,} steps, and not all of the newest "
            f"{self._ids.size:,}; in replay_buffer_kwargs, lower episode_length or raise memory"
        )

    def _get_samples(self, batch_inds: NDArray[Any], env: Any = None) -> Any:
        environments = np.random.randint(0, self.n_envs, len(batch_inds))
        ids = self._ids[batch_inds, environments]
        try:
            return self._samples(self._transitions().get(ids), env)
        except Evicted:
            batch = self._transitions().get(ids, missing="mask")
            if ids[~batch.found].any():
                raise
        return self._samples(batch, env)  # with zeros where a position was never filled

    def _samples(self, batch: _core.Batch, env: Any) -> Any:
        discounts = None
        if self.gamma is not None:
            discounts = self._tensors(self.gamma ** batch["steps"].astype(np.float32)[:, None])
        nested = isinstance(self.obs_shape, dict)
        kind = type_aliases.DictReplayBufferSamples if nested else type_aliases.ReplayBufferSamples
        return kind(
            observations=self._tensors(self._normalize_obs(batch["obs"], env)),
            actions=self._tensors(batch["action"]),
            next_observations=self._tensors(self._normalize_obs(batch["next_obs"], env)),
            dones=self._tensors(batch["terminated"].astype(np.float32)[:, None]),
            rewards=self._tensors(self._returns(batch, env)),
            discounts=discounts,
        )

    def _returns(self, batch: _core.Batch, env: Any) -> Any:
        if env is None or self.n_steps == 1:
            return self._normalize_reward(batch["reward"][:, None], env)
        # VecNormalize clips each reward, so the table's sum of the raw ones will not do.
        raw = self._handles.rewards.get(batch.ids, missing="mask")["reward"]
        rewards = self._normalize_reward(raw, env)
        ahead: Any = np.arange(self.n_steps, dtype=np.float32)
        summed = ahead < batch["steps"][:, None]
        return (rewards * self.gamma**ahead * summed).sum(axis=1, keepdims=True)

    def _tensors(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._tensors(child) for key, child in value.items()}
        if type(self).to_torch is not buffers.BaseBuffer.to_torch:
            return self.to_torch(value)
        # SB3's own to_torch() is slower, and copies a batch that nobody else holds.
        tensor = torch.from_numpy(value)
        return tensor if self.device == _CPU else tensor.to(self.device)

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuses what the buffer would otherwise ignore."""
        if reason := self._reason_to_refuse(name, value):
            raise AttributeError(f"cannot set {name} of replayring's buffer: {reason}")
        super().__setattr__(name, value)

    def _reason_to_refuse(self, name: str, value: Any) -> str | None:
        if name in _ARRAYS and not hasattr(type(self), name):
            return _arrays.NO_WRITES
        # A subclass may have a use of its own for an option's name.
        is_option = name in _OPTIONS and type(self).__module__ == __package__
        is_made = "_opened" in vars(self)
        if is_option or (
            is_made and name in _LAYOUT and _layout(value) != _layout(getattr(self, name))
        ):
            return "it is fixed when the buffer is made; make a new buffer"
        if is_made and name in _EXTENT and value != getattr(self, name):
            extent = {key: getattr(self, key) for key in _EXTENT} | {name: value}
            return self._reason_against_extent(**extent)
        return None

    def _reason_against_extent(self, pos: int, full: bool, buffer_size: int) -> str | None:
        if not self._holds_all:
            return "it has lost steps, and draws from its whole table; reset() empties it"
        if not 1 <= buffer_size <= len(self._ids):
            return f"it has room for 1 to {len(self._ids):,} steps; make a new buffer"
        if pos < 0:
            return "a position cannot be negative"
        if full and not (pos or self._opened):
            message = "the replay buffer is full only in name, and draws zeros as SB3's would"
            warnings.warn(message, RuntimeWarning, stacklevel=4)
            return None
        # Positions are filled in order, and no step has the id 0, which is an episode's first row.
        count = max(pos, buffer_size if full else 0)
        if count and not self._ids[count - 1 : count].any():
            return f"it has never held {count:,} steps; add() them"
        return None

    def __getattr__(self, name: str) -> Any:
        if name == "dones" and sys._getframe(1).f_code.co_name == "_setup_learn":
            # With optimize_memory_usage, a second learn() marks the last step here. The table
            # cuts that episode by itself.
            return {}
        if name in ("dones", "timeouts"):
            return _arrays.StepArray(getattr(self, f"_{name}"), (), np.float32, np.asarray)
        if name not in _FIELDS:
            raise AttributeError(f"replayring's {type(self).__name__} has no attribute {name!r}")
        if name == "rewards":
            return self._array(("reward",), (), np.float32)
        if name == "actions":
            dtype = self._maybe_cast_dtype(self.action_space.dtype)
            return self._array(("action",), (self.action_dim,), dtype)
        space = self.observation_space
        if not isinstance(self.obs_shape, dict):
            return self._array((_FIELDS[name],), self.obs_shape, space.dtype)
        return _arrays.Arrays(
            (key, self._array((_FIELDS[name], key), shape, space[key].dtype))
            for key, shape in self.obs_shape.items()
        )

    def _array(self, path: tuple[str, ...], shape: Any, dtype: Any) -> _arrays.StepArray:
        return _arrays.StepArray(self._ids, shape, dtype, functools.partial(self._read, path))

    def _read(self, path: tuple[str, ...], ids: NDArray[np.int64]) -> Any:
        try:
            return self._handles.read(path, ids)
        except Evicted:
            raise Evicted(f"a step at these positions is lost: {self._shortfall()}") from None

    def _pickled(self) -> dict[str, Any]:
        attributes = {**vars(self), "_opened": None}
        del attributes["_model_watch"]
        return attributes

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        """A table pickles as a reference, but `save_replay_buffer()` must write the steps."""
        saved = self._opened and _archive.pack(self._opened.table, int(protocol))
        return object.__new__, (type(self),), (self._pickled(), saved)

    def __setstate__(self, state: tuple[dict[str, Any], _archive.Archive | None]) -> None:
        attributes, saved = state
        self.__dict__.update(attributes)
        # The name or the file stays with the original, which may still be in use.
        directory = os.path.dirname(self._options.get("file") or "")
        file = _checkpoints.unnamed_file(directory) if os.path.isdir(directory) else None
        self._options = {**self._options, "name": None, "file": file, "if_exists": "error"}
        table = _archive.unpack(saved, file) if saved else None
        if "_dones" not in attributes:
            self._endings_from(table)
        if table:
            self._open(table)
        self._model_watch = _model.ModelWatch()
        self._model_watch.compare(self)

    def _endings_from(self, table: Table | None) -> None:
        """For a pickle of the first release, which kept no others."""
        self._clear_endings()
        if table:
            with table.sampler(fields=["terminated", "truncated"], paced=False) as sampler:
                steps = sampler.get(self._ids.ravel(), missing="mask")
            self._timeouts.flat[:] = steps["truncated"]
            self._dones.flat[:] = steps["truncated"] | steps["terminated"]

    def __repr__(self) -> str:
        held = f"{self.size():,} of {self.buffer_size:,} steps"
        return (
            f"<replayring.sb3.{type(self).__name__}: {held} in each of {self.n_envs} environments>"
        )
