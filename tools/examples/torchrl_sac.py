"""TorchRL's SAC on Pendulum, with two collector processes that write to the buffer themselves.

One line chooses replayring's buffer or TorchRL's own. Needs torchrl and gymnasium.
"""

import argparse
from typing import Any

import torch
from tensordict.nn import InteractionType, NormalParamExtractor, TensorDictModule
from torchrl.collectors import MultiSyncCollector
from torchrl.data import LazyTensorStorage, TensorDictReplayBuffer
from torchrl.envs import ExplorationType, GymEnv, set_exploration_type
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator
from torchrl.objectives import SACLoss, SoftUpdate

from replayring.torchrl import ReplayBuffer

FRAMES_A_ROUND, UPDATES_A_ROUND = 200, 100


def pendulum() -> Any:
    return GymEnv("Pendulum-v1")


def networks() -> tuple[Any, Any]:
    def mlp(inputs: int, outputs: int) -> Any:
        return MLP(inputs, outputs, num_cells=[64, 64], activation_class=torch.nn.ReLU)

    body = torch.nn.Sequential(mlp(3, 2), NormalParamExtractor())
    actor = ProbabilisticActor(
        TensorDictModule(body, ["observation"], ["loc", "scale"]),
        in_keys=["loc", "scale"],
        distribution_class=TanhNormal,
        distribution_kwargs={"low": -2.0, "high": 2.0},
        default_interaction_type=InteractionType.RANDOM,
    )
    return actor, ValueOperator(mlp(4, 1), in_keys=["observation", "action"])


def mean_return(actor: Any, episodes: int = 10) -> float:
    env = pendulum()
    env.set_seed(1000)
    with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
        total = sum(env.rollout(200, actor)["next", "reward"].sum() for _ in range(episodes))
    return float(total) / episodes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buffer", choices=["replayring", "torchrl"], default="replayring")
    parser.add_argument("--frames", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    kind = ReplayBuffer if args.buffer == "replayring" else TensorDictReplayBuffer
    buffer = kind(storage=LazyTensorStorage(100_000), batch_size=256)

    actor, critic = networks()
    loss = SACLoss(actor, critic, target_entropy=-1, alpha_init=0.2)
    loss.make_value_estimator(gamma=0.97)
    targets = SoftUpdate(loss, tau=0.02)
    optimizer = torch.optim.Adam(loss.parameters(), 3e-3, foreach=True)
    collector = MultiSyncCollector(
        [pendulum, pendulum],
        actor,
        frames_per_batch=FRAMES_A_ROUND,
        total_frames=args.frames,
        replay_buffer=buffer,
    )
    torch.set_num_threads(1)
    try:
        collector.set_seed(args.seed)
        for _ in collector:
            for _ in range(UPDATES_A_ROUND):
                losses = loss(buffer.sample())
                (losses["loss_actor"] + losses["loss_qvalue"] + losses["loss_alpha"]).backward()
                optimizer.step()
                optimizer.zero_grad()
                targets.step()
            collector.update_policy_weights_()
    finally:
        collector.shutdown()
    print(f"mean return {mean_return(actor):.1f} over 10 episodes, after {len(buffer):,} frames")


if __name__ == "__main__":
    main()
