"""Stable-Baselines3's SAC on Pendulum, with replayring's buffer or with its own.

From the same seed both end with the same weights, as the checksum shows. Needs stable-baselines3.
"""

import argparse
import resource
import time
import zlib

import numpy as np
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.evaluation import evaluate_policy

from replayring.sb3 import ReplayBuffer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--buffer", choices=["replayring", "sb3"], default="replayring")
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.set_num_threads(1)
    kind = ReplayBuffer if args.buffer == "replayring" else None
    model = SAC("MlpPolicy", "Pendulum-v1", 1e-3, seed=args.seed, replay_buffer_class=kind)
    began = time.process_time()
    model.learn(args.steps)
    seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    score, _ = evaluate_policy(model, model.env, n_eval_episodes=20)
    checksum = zlib.crc32(np.ascontiguousarray(model.policy.parameters_to_vector()).data)
    print(f"mean return {score:.1f} over 20 episodes, weights {checksum:08x}")
    print(f"{seconds:.1f} s of CPU time, {peak:.0f} MiB resident at most")


if __name__ == "__main__":
    main()
