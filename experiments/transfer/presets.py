"""Named starting points, as changes to the defaults in `transfer_config`."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
  # A minute: shows that everything is connected.
  "smoke": {
    "max_levels": 3,
    "max_steps": 30,
    "joint": {"steps": 600, "games": 3, "unroll_length": 16, "minibatches": 2},
    "checkpoints": 2,
    "select_steps": 100,
    "expert_steps": 100,
    "tuning": {"steps": 200, "games": 3, "unroll_length": 16, "minibatches": 2},
    "network": {"frame_size": 16, "convolutions": ((8, 4, 4),), "units": 16},
    "rainbow": {"joint_steps": 600, "warm_up": 50, "batch_size": 8},
    "opre": {"options": 2},
    "router": {"frames": 40, "epochs": 2, "batch_size": 16, "votes": 16},
  },
  # Sized for two cores.
  "laptop": {},
  # The entry's sizes, and where it gives none those of OpenAI's baselines.
  "paper": {
    "joint": {
      "steps": 200_000_000,
      "games": 47,
      "unroll_length": 4608,
      "patience": 0,
      "learning_rate": 2e-4,
    },
    "checkpoints": 10,
    "select_steps": 1_000_000,
    "expert_steps": 1_000_000,
    "tuning": {
      "steps": 1_000_000,
      "games": 1,
      "unroll_length": 4096,
      "minibatches": 8,
      "patience": 0,
      "learning_rate": 2e-4,
    },
    "network": {
      "frame_size": 84,
      "convolutions": ((32, 8, 4), (64, 4, 2), (64, 3, 1)),
      "units": 512,
    },
    "ppo": {"clip": 0.1},
    "rainbow": {
      "joint_steps": 2_000_000,
      "discount": 0.99,
      "n_step": 3,
      "atoms": 51,
      "support": 65,
      "learning_rate": 1e-4,
      "buffer": 500_000,
      "batch_size": 32,
      "update_period": 1,
      "target_period": 8192,
      "warm_up": 20_000,
    },
    "opre": {"options": 16},
    "router": {"network": "resnet50", "frames": 2000, "epochs": 3},
  },
}

# Further changes for other levels than the platformer's.
# OpenAI's baseline reaches 200 each side of 0, in unscaled rewards.
SONIC: dict[str, Any] = {"rainbow.support": 2.0, "rainbow.below": 1.0}
# Patience is made for a return that is the distance covered.
OTHER_GAME: dict[str, Any] = {"joint.patience": 0, "tuning.patience": 0}
# So are the shaping and the scale, for one out of 9,000.
OWN_LEVELS: dict[str, Any] = {
  **OTHER_GAME,
  "reward_scale": 1.0,
  "tuning.shaped": False,
  "rainbow.atoms": 51,
  "rainbow.support": 2.0,
  "rainbow.below": 1.0,
}
