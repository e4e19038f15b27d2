"""Explains, in Stable-Baselines3's terms, how a model disagrees with its replay buffer."""

import inspect
import math
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

# The methods of a model that make or load its buffer, and so do not hold it yet.
_ADOPTING = (OffPolicyAlgorithm._setup_model, OffPolicyAlgorithm.load_replay_buffer)
# Leaves room for the methods of a few subclasses between the model and the buffer.
_MOST_CALLERS = 8


def _calling_model(buffer: Any) -> Any:
    """The model that is making, loading or training on this buffer, or None.

    SB3 tells a buffer nothing about its model, so the call stack is the only place to find it.
    """
    frame = inspect.currentframe()
    for _ in range(_MOST_CALLERS):
        if not (frame := frame and frame.f_back):
            break
        code = frame.f_code
        if code is _ADOPTING[0].__code__ or code is _ADOPTING[1].__code__:
            return frame.f_locals["self"]
        if code.co_name == "train":
            model = frame.f_locals.get("self")
            if isinstance(model, OffPolicyAlgorithm) and model.replay_buffer is buffer:
                return model
    return None


def _disagreements(model: Any, buffer: Any) -> Iterator[tuple[str, str]]:
    """What training would get wrong without an error: a setting's name, and a message."""
    if buffer.gamma is not None and not math.isclose(model.gamma, buffer.gamma, rel_tol=1e-6):
        yield (
            "gamma",
            f"the model has gamma={model.gamma}, but trains with its replay buffer's "
            f"gamma={buffer.gamma}; give both the same, in replay_buffer_kwargs or as "
            "model.replay_buffer.gamma",
        )
    # A model's n_steps of 1 is only the default, which replay_buffer_kwargs may override.
    n_steps = model.n_steps if model.n_steps > 1 else model.replay_buffer_kwargs.get("n_steps")
    if n_steps not in (None, buffer.n_steps):
        yield (
            "n_steps",
            f"the model asks for n_steps={n_steps}, but trains with its replay buffer's "
            f"n_steps={buffer.n_steps}; set n_steps={n_steps} and gamma={model.gamma} in "
            "replay_buffer_kwargs, or on model.replay_buffer once it is loaded",
        )
    for name in "observation_space", "action_space":
        if getattr(model, name) != getattr(buffer, name):
            yield (
                name,
                f"the model's {name} is {getattr(model, name)}, but its replay buffer was made "
                f"for {getattr(buffer, name)}; use the same environment and wrappers as then",
            )


class ModelWatch:
    """Warns once of each setting on which a buffer and the model that calls it disagree."""

    def __init__(self) -> None:
        self._compared: tuple[Any, ...] = ()
        self._warned: set[str] = set()

    def compare(self, buffer: Any) -> None:
        if (model := _calling_model(buffer)) is None:
            return
        # Comparing spaces is too slow for every batch, and only these change during a run.
        settings = id(model), model.gamma, model.n_steps, buffer.gamma
        if settings == self._compared:
            return
        self._compared = settings
        for name, message in _disagreements(model, buffer):
            if name not in self._warned:
                self._warned.add(name)
                warnings.warn(message, RuntimeWarning, stacklevel=3)


class Step(NamedTuple):
    """The arguments of a buffer's `add()`."""

    obs: Any
    next_obs: Any
    action: Any
    reward: Any
    done: Any
    infos: Any


def _is_integer(space: Any) -> bool:
    return np.dtype(space.dtype).kind in "biu"


def _has_fractions(value: Any) -> bool:
    array = np.asarray(value)
    return array.dtype.kind == "f" and bool((array != np.trunc(array)).any())


def _observation_faults(obs: Any, space: Any, shape: Any, n_envs: int, name: str) -> Iterator[str]:
    remedy = "use the environment and wrappers that the buffer was made with"
    if isinstance(shape, dict) != isinstance(obs, dict):
        yield f"{name} is a {type(obs).__name__}, but the buffer was made for {space}; {remedy}"
    elif isinstance(shape, dict):
        for key, child in shape.items():
            if key not in obs:
                yield f"{name} lacks the key {key!r} of the buffer's observation_space; {remedy}"
            else:
                label = f"{name}[{key!r}]"
                yield from _observation_faults(obs[key], space[key], child, n_envs, label)
    elif not fits(np.shape(obs), (n_envs, *shape)):
        yield (
            f"{name} has shape {np.shape(obs)}, but with n_envs={n_envs} the buffer's "
            f"observation_space needs {(n_envs, *shape)}; {remedy}, such as VecTransposeImage"
        )
    elif _is_integer(space) and _has_fractions(obs):
        yield (
            f"{name} has fractions, but its observation_space is of {space.dtype}; an environment "
            "or wrapper that scales observations must declare a space of float32"
        )


def fits(given: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Whether reshaping only adds axes or splits flat ones. It would scramble transposed ones."""
    axes, wanted_axes = ([extent for extent in shape if extent != 1] for shape in (given, wanted))
    is_flatter = len(axes) < len(wanted_axes) and math.prod(axes) == math.prod(wanted_axes)
    return axes == wanted_axes or is_flatter


def step_faults(buffer: Any, step: Step, error: Exception) -> Iterator[str]:
    """Why a buffer refused the arguments of `add()`, the likeliest cause first."""
    n_envs, action_space = buffer.n_envs, buffer.action_space
    if (count := np.size(step.done)) != n_envs:
        yield (
            f"the step is of {count} environments, but the replay buffer was made with "
            f"n_envs={n_envs}; use {n_envs}, or add the steps to a new buffer"
        )
    space, shape = buffer.observation_space, buffer.obs_shape
    yield from _observation_faults(step.obs, space, shape, n_envs, "obs")
    yield from _observation_faults(step.next_obs, space, shape, n_envs, "next_obs")
    if np.size(step.action) != n_envs * buffer.action_dim:
        yield (
            f"action has shape {np.shape(step.action)}, but with n_envs={n_envs} the buffer's "
            f"action_space {action_space} needs {(n_envs, buffer.action_dim)}"
        )
    if _is_integer(action_space) and _has_fractions(step.action):
        yield (
            f"the action_space {action_space} holds integers, but the action has fractions, as "
            "SAC, TD3 and DDPG store theirs scaled to [-1, 1]; give the environment a Box of "
            "float32, and round the action in its step()"
        )
    if np.size(step.reward) != n_envs:
        yield (
            f"reward has shape {np.shape(step.reward)}, but SB3 takes one number from each of "
            f"{n_envs} environments; combine the parts in a RewardWrapper"
        )
    infos = step.infos
    if buffer.handle_timeout_termination and (isinstance(infos, dict) or len(infos) != n_envs):
        yield (
            f"infos: expected a list of {n_envs} dicts, as a VecEnv gives; with Gymnasium's vector "
            "environments, set handle_timeout_termination=False"
        )
    if "the stack does not continue" in str(error):
        yield (
            "the observations are not the stacks that `stacked` in replay_buffer_kwargs describes; "
            "it must be VecFrameStack's n_stack, with the frames on the first axis "
            '(channels_order="first") and no VecNormalize of observations, or else be left out '
            f"({error})"
        )
