"""Stable-Baselines3's DQN learns to flip bits, with replayring's HER buffer or with its own.

From the same seed both end with the same weights, as the checksum shows. Needs stable-baselines3.
"""

import argparse
import zlib

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.envs import BitFlippingEnv

import replayring.sb3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buffer", choices=["replayring", "sb3"], default="replayring")
    parser.add_argument("--bits", type=int, default=10)
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    kind = replayring.sb3.HerReplayBuffer if args.buffer == "replayring" else sb3.HerReplayBuffer
    model = sb3.DQN(
        "MultiInputPolicy",
        BitFlippingEnv(args.bits),
        learning_rate=1e-3,
        buffer_size=20_000,
        batch_size=64,
        gamma=0.95,
        train_freq=1,
        target_update_interval=200,
        replay_buffer_class=kind,
        seed=args.seed,
    )
    model.learn(args.steps)

    env, solved = BitFlippingEnv(args.bits), 0
    for episode in range(100):
        (obs, info), over = env.reset(seed=episode), False
        while not over:
            obs, _, *ends, info = env.step(model.predict(obs, deterministic=True)[0])
            over = any(ends)
        solved += info["is_success"]
    checksum = zlib.crc32(np.ascontiguousarray(model.policy.parameters_to_vector()).data)
    print(f"solved {solved} of 100 episodes, weights {checksum:08x}")


if __name__ == "__main__":
    main()
