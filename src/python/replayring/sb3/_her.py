"""The buffer for hindsight experience replay."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common import type_aliases
from stable_baselines3.her import goal_selection_strategy as strategies
from stable_baselines3.her import her_replay_buffer

from .._errors import Evicted, SchemaError
from . import _arrays
from ._buffer import ReplayBuffer

_Theirs = her_replay_buffer.HerReplayBuffer
_Strategy = strategies.GoalSelectionStrategy
_Indices = NDArray[np.int64]
# The steps of SB3's sample(), which a subclass may replace.
_HOOKS = ("_get_real_samples", "_get_virtual_samples", "_sample_goals", "to_torch")
_NO_INFOS = (
    "copy_info_dict: a table holds no Python objects; put what compute_reward() needs of `info` "
    "into the achieved goal"
)
_NO_RETURNS = "a relabelled step has a reward of its own, so HER has no n-step returns"


def _strategy(given: Any) -> Any:
    named = strategies.KEY_TO_GOAL_STRATEGY
    strategy = named.get(given.lower()) if isinstance(given, str) else given
    if not isinstance(strategy, _Strategy):
        raise SchemaError(f"goal_selection_strategy: expected one of {list(named)}, got {given!r}")
    return strategy


class HerReplayBuffer(ReplayBuffer, _Theirs):  # type: ignore[misc, valid-type]
    """Takes the place of SB3's HerReplayBuffer, and from the same seed draws the same batches.

    It has SB3's options but for `copy_info_dict`, and those of `ReplayBuffer` but for `n_steps`
    and `gamma`.
    """

    _OWN_OPTIONS = ("n_sampled_goal", "goal_selection_strategy")

    def __init__(
        self,
        buffer_size: int,
        observation_space: Any,
        action_space: Any,
        env: Any,
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        handle_timeout_termination: bool = True,
        n_sampled_goal: int = 4,
        goal_selection_strategy: Any = "future",
        copy_info_dict: bool = False,
        **options: Any,
    ) -> None:
        if copy_info_dict:
            raise SchemaError(_NO_INFOS)
        for name in {"n_steps", "gamma"} & set(options):
            raise SchemaError(f"{name}: {_NO_RETURNS}")
        if not {"achieved_goal", "desired_goal"} <= set(getattr(observation_space, "spaces", ())):
            raise SchemaError(
                'HER needs a Dict observation_space with "achieved_goal" and "desired_goal", got '
                f"{observation_space}"
            )
        self.env, self.copy_info_dict = env, False
        self._infos: list[dict[str, Any]] = []
        self.n_sampled_goal, self.goal_selection_strategy = n_sampled_goal, goal_selection_strategy
        settings = device, n_envs, optimize_memory_usage, handle_timeout_termination
        super().__init__(buffer_size, observation_space, action_space, *settings, **options)
        self._forget_episodes()
        # SB3's own sample() calls a subclass's hooks, and finds a dtype that holds both goals.
        goals = observation_space["achieved_goal"], observation_space["desired_goal"]
        self._draws_as_parent = goals[0].dtype != goals[1].dtype or any(
            getattr(type(self), name) is not getattr(_Theirs, name) for name in _HOOKS
        )

    @property
    def ep_start(self) -> _Indices:
        """The position at which each step's episode starts."""
        return _arrays.read_only(self._starts)

    @property
    def ep_length(self) -> _Indices:
        """The length of each step's episode if that may be drawn, or else 0."""
        return _arrays.read_only(self._lengths)

    def _forget_episodes(self) -> None:
        self._starts, self._lengths = np.zeros_like(self._ids), np.zeros_like(self._ids)
        self._current_ep_start = np.zeros(self.n_envs, np.int64)
        # For each environment: the steps of its open episode, and the drawable ones before those.
        self._open_steps = np.zeros(self.n_envs, np.int64)
        self._drawable = np.zeros(self.n_envs, np.int64)

    def reset(self) -> None:
        """Empties the buffer, which then has a new table."""
        super().reset()
        self._forget_episodes()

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
        position, previous = self.pos, self._ids[self.pos - 1].copy()
        super().add(obs, next_obs, action, reward, done, infos)
        follows = self.table.shift(previous, 1) == self._ids[position]
        for env in range(self.n_envs):
            if self._open_steps[env] and not follows[env] and self._was_reset(previous, env):
                self._end_episode(env, position)
            if self._lengths[position, env]:
                self._drop_oldest_episode(env)
            self._starts[position, env] = self._current_ep_start[env]
            self._open_steps[env] += 1
            if self._dones[position, env]:
                self._end_episode(env, self.pos)

    def _was_reset(self, previous: _Indices, env: int) -> bool:
        """Whether the newest step starts elsewhere than the one before it ended.

        The table has cut the episode, but a load does that too, and SB3 may go on after a load.
        """
        pair = self._transitions().get(
            [previous[env], self._ids[self.pos - 1, env]], missing="mask"
        )
        ended, began = pair["next_obs"], pair["obs"]
        return any(ended[key][0].tobytes() != began[key][1].tobytes() for key in began)

    def _positions(self, first: int, count: int) -> _Indices:
        return np.arange(first, first + count) % int(self.buffer_size)

    def _end_episode(self, env: int, end: int) -> None:
        steps = int(self._open_steps[env])
        if steps < self.buffer_size:
            self._lengths[self._positions(end - steps, steps), env] = steps
            self._drawable[env] += steps
        self._current_ep_start[env], self._open_steps[env] = end, 0

    def _oldest_position(self, env: int) -> int:
        return int((self._current_ep_start[env] - self._drawable[env]) % self.buffer_size)

    def _drop_oldest_episode(self, env: int) -> None:
        first = self._oldest_position(env)
        steps = int(self._lengths[first, env])
        self._lengths[self._positions(first, steps), env] = 0
        self._drawable[env] -= steps

    def _drop_evicted_episodes(self) -> None:
        for env in range(self.n_envs):
            while self._drawable[env]:
                first = self._ids[self._oldest_position(env), env]
                if self._transitions().get([first], missing="mask").found[0]:
                    break
                self._drop_oldest_episode(env)

    def truncate_last_trajectory(self) -> None:
        """Ends each open episode, as a time limit would."""
        if not self._open_steps.any():
            return
        warnings.warn(
            "The last trajectory in the replay buffer will be truncated. If the environments are "
            "where they were when it was saved, pass truncate_last_traj=False to load it",
            stacklevel=2,
        )
        for env in np.flatnonzero(self._open_steps):
            self._dones[self.pos - 1, env] = True
            self._timeouts[self.pos - 1, env] = self.handle_timeout_termination
            self._end_episode(int(env), self.pos)
        self._handles.cut()

    def sample(self, batch_size: int, env: Any = None) -> Any:
        """Draws steps of whole episodes, and gives most of them a goal that was reached."""
        self._model_watch.compare(self)
        try:
            return self._sample_held(batch_size, env)
        except Evicted:
            self._fall_short()
            return self._sample_held(batch_size, env)

    def _sample_held(self, batch_size: int, env: Any) -> Any:
        if not self._holds_all:
            self._drop_evicted_episodes()
        if not (drawable := sum(self._drawable.tolist())):
            raise RuntimeError(
                "Unable to sample before the end of the first episode, or with no whole episode in "
                "the buffer; set learning_starts and buffer_size above an episode's length"
            )
        if self.env is None:
            raise SchemaError("HER computes rewards with an environment; call set_env() first")
        if self._draws_as_parent:
            return _Theirs.sample(self, batch_size, env)
        steps = self._drawable_steps(np.random.randint(0, drawable, batch_size))
        relabelled = int(self.her_ratio * batch_size)
        # SB3 relabels the first that it draws, and returns them last.
        steps = np.concatenate([steps[relabelled:], steps[:relabelled]])
        return self._relabelled(steps, slice(batch_size - relabelled, None), env)

    def _drawable_steps(self, ranks: _Indices) -> _Indices:
        """Where the drawable steps of these ranks lie in the flattened arrays.

        SB3 lists them all for each batch. Those that cannot be drawn are far fewer.
        """
        if not (self.full or self._holds_all):
            return np.flatnonzero(self._lengths)[ranks]  # episodes are missing at its start too
        filled = self.buffer_size if self.full else self.pos
        gaps = [
            self._positions(start, filled - drawable) * self.n_envs + env
            for env, (start, drawable) in enumerate(
                zip(self._current_ep_start.tolist(), self._drawable.tolist(), strict=True)
            )
            if drawable < filled
        ]
        if not gaps:
            return ranks
        left_out = np.concatenate(gaps)
        left_out.sort()
        skipped: _Indices = (left_out - np.arange(len(left_out))).searchsorted(ranks, "right")
        return ranks + skipped

    def _goal_steps(self, steps: _Indices) -> _Indices:
        positions, environments = np.divmod(steps, self.n_envs)
        start, length = self._starts.take(steps), self._lengths.take(steps)
        if self.goal_selection_strategy is _Strategy.FINAL:
            chosen = length - 1
        elif self.goal_selection_strategy is _Strategy.FUTURE:
            chosen = np.random.randint((positions - start) % self.buffer_size, length)
        else:
            chosen = np.random.randint(0, length)
        goals: _Indices = (start + chosen) % self.buffer_size * self.n_envs + environments
        return goals

    def _relabelled(self, steps: _Indices, part: slice, env: Any) -> Any:
        batch = self._transitions().get(self._ids.take(steps))
        obs, next_obs, rewards = batch["obs"], batch["next_obs"], batch["reward"]
        if count := len(steps[part]):
            goal_ids = self._ids.take(self._goal_steps(steps[part]))
            goals = self._handles.read(("next_obs", "achieved_goal"), goal_ids)
            obs["desired_goal"][part] = next_obs["desired_goal"][part] = goals
            arguments = next_obs["achieved_goal"][part], goals, self._empty_infos(count)
            computed = self.env.env_method("compute_reward", *arguments, indices=[0])[0]
            if np.size(computed) != count:
                raise SchemaError(
                    f"compute_reward() gave the shape {np.shape(computed)} for {count} goals; it "
                    "must give one reward for each"
                )
            rewards[part] = np.ravel(computed)
        terminated = self._dones.take(steps) > self._timeouts.take(steps)
        return type_aliases.DictReplayBufferSamples(
            observations=self._tensors(self._normalize_obs(obs, env)),
            actions=self._tensors(batch["action"]),
            next_observations=self._tensors(self._normalize_obs(next_obs, env)),
            dones=self._tensors(terminated.astype(np.float32)[:, None]),
            rewards=self._tensors(self._normalize_reward(rewards[:, None], env)),
        )

    def _empty_infos(self, count: int) -> list[dict[str, Any]]:
        """Making them takes a twentieth of a batch's time, so they are reused while empty."""
        if len(self._infos) != count or any(self._infos):
            self._infos = [{} for _ in range(count)]
        return self._infos

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "goal_selection_strategy":
            value = _strategy(value)
        if name == "n_sampled_goal":
            if not value >= 0:
                raise SchemaError(f"n_sampled_goal: expected 0 or more, got {value!r}")
            self.her_ratio = 1 - 1.0 / (value + 1)
        super().__setattr__(name, value)

    def _reason_to_refuse(self, name: str, value: Any) -> str | None:
        if name == "infos" or (name == "copy_info_dict" and value):
            return _NO_INFOS
        if name in ("ep_start", "ep_length"):
            return _arrays.NO_WRITES
        if name in ("n_steps", "gamma") and value != getattr(self, name, value):
            return _NO_RETURNS
        return super()._reason_to_refuse(name, value)

    def _reason_against_extent(self, pos: int, full: bool, buffer_size: int) -> str | None:
        return "its episodes lie at these positions; reset() empties it"

    def __getattr__(self, name: str) -> Any:
        if name == "infos":
            raise AttributeError(f"replayring's buffer keeps no infos, and has no {_NO_INFOS}")
        return super().__getattr__(name)

    def _pickled(self) -> dict[str, Any]:
        return {**super()._pickled(), "env": None}
