"""A replay buffer for Stable-Baselines3's DQN, SAC, TD3 and DDPG.

>>> from replayring.sb3 import ReplayBuffer
>>> model = SAC("MlpPolicy", "Pendulum-v1", replay_buffer_class=ReplayBuffer)
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import _archive, _catalog, _core, _extras, _fields
from ._errors import Evicted, SchemaError
from ._table import Table

with _extras.needed("sb3"):
    import torch
    from stable_baselines3.common import buffers, type_aliases

__all__ = ["ReplayBuffer"]

# There is always room for this many episodes in each environment, however short they are.
_FEWEST_EPISODES = 256
_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


@dataclass(frozen=True)
class _Handles:
    table: Table
    writer: _core.VectorWriter
    transitions: _core.Sampler
    rewards: _core.Sampler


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
    table_options: for `replayring.create()`, such as `name`, `memory` or `huge_pages`.
    """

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
        if n_steps < 1:
            raise SchemaError(f"n_steps: expected 1 or more, got {n_steps!r}")
        if n_steps > 1 and gamma is None:
            raise SchemaError("n_steps needs gamma: put the model's in replay_buffer_kwargs too")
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
        _catalog.plan(self._fields, **self._options)  # refuses bad options here, not in learn()

        # The step at each of SB3's positions, so that its random indices draw the same steps.
        self._ids = np.zeros((self.buffer_size, n_envs), np.int64)
        self._holds_all = True
        self._opened: _Handles | None = None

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
            table.sampler(n_step=self.n_steps, gamma=self.gamma, partial=True),
            table.sampler(fields=["reward"], length=self.n_steps, partial=True),
        )
        return self._opened

    def size(self) -> int:
        """The steps held for each environment."""
        held = len(self._opened.table) // self.n_envs if self._opened else 0
        return min(int(super().size()), held)

    def reset(self) -> None:
        """Empties the buffer, which then has a new table."""
        super().reset()
        if self._opened and self._options.get("name"):
            _catalog.remove(self._options["name"], missing_ok=True)
        self._opened, self._holds_all = None, True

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
        terminated = np.asarray(done, bool).reshape(self.n_envs)
        truncated = np.zeros(self.n_envs, bool)
        if self.handle_timeout_termination:
            truncated[:] = [info.get("TimeLimit.truncated", False) for info in infos]
        self._ids[self.pos] = self._handles.writer.transition(
            self._by_environment(obs, self.obs_shape),
            np.asarray(action).reshape(self.n_envs, self.action_dim),
            np.asarray(reward).reshape(self.n_envs),
            self._by_environment(next_obs, self.obs_shape),
            terminated & ~truncated,
            truncated,
        )
        self.pos: int = (self.pos + 1) % self.buffer_size
        self.full: bool = self.full or self.pos == 0

    def _by_environment(self, obs: Any, shape: Any) -> Any:
        """Adds the axis that a Discrete observation lacks, or that of a lone environment."""
        if isinstance(shape, dict):
            return {key: self._by_environment(obs[key], child) for key, child in shape.items()}
        obs = np.asarray(obs)
        return obs if obs.ndim > len(shape) else obs.reshape(self.n_envs, *shape)

    def sample(self, batch_size: int, env: Any = None) -> Any:
        """Draws transitions, and normalizes them if `env` is a VecNormalize."""
        if not (self.full or self.pos):
            raise SchemaError("the replay buffer is empty")
        if self._holds_all:
            try:
                return buffers.BaseBuffer.sample(self, batch_size, env)
            except Evicted:
                self._fall_short()
        return self._samples(self._handles.transitions.sample(batch_size, timeout=0), env)

    def _fall_short(self) -> None:
        """Some positions have lost their steps. From here on the table's own sampler draws."""
        self._holds_all = False
        self._handles.transitions.state = int(np.random.randint(2**63))
        warnings.warn(
            f"the replay buffer holds {len(self.table):,} steps, and not all of the newest "
            f"{self._ids.size:,}; in replay_buffer_kwargs, lower episode_length or raise memory",
            RuntimeWarning,
            stacklevel=3,
        )

    def _get_samples(self, batch_inds: NDArray[Any], env: Any = None) -> Any:
        environments = np.random.randint(0, self.n_envs, len(batch_inds))
        ids = self._ids[batch_inds, environments]
        return self._samples(self._handles.transitions.get(ids), env)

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
        rewards = self._normalize_reward(self._handles.rewards.get(batch.ids)["reward"], env)
        ahead: Any = np.arange(self.n_steps, dtype=np.float32)
        summed = ahead < batch["steps"][:, None]
        return (rewards * self.gamma**ahead * summed).sum(axis=1, keepdims=True)

    def _tensors(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._tensors(child) for key, child in value.items()}
        tensor = torch.from_numpy(value)
        return tensor if self.device.type == "cpu" else tensor.to(self.device)

    def __getattr__(self, name: str) -> Any:
        if name == "dones" and self.optimize_memory_usage:
            # A second learn() marks the last step here. The table cuts that episode by itself.
            return {}
        advice = "; its steps are in .table" if name in _ARRAYS else ""
        raise AttributeError(f"replayring's ReplayBuffer has no attribute {name!r}{advice}")

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        """A table pickles as a reference, but `save_replay_buffer()` must write the steps."""
        saved = self._opened and _archive.pack(self._opened.table, int(protocol))
        return object.__new__, (type(self),), ({**vars(self), "_opened": None}, saved)

    def __setstate__(self, state: tuple[dict[str, Any], _archive.Archive | None]) -> None:
        attributes, saved = state
        self.__dict__.update(attributes)
        # The name stays with the original, which may still be in use.
        self._options = {**self._options, "name": None, "if_exists": "error"}
        if saved:
            self._open(_archive.unpack(saved))

    def __repr__(self) -> str:
        held = f"{self.size():,} of {self.buffer_size:,} steps"
        return f"<replayring.sb3.ReplayBuffer: {held} in each of {self.n_envs} environments>"
