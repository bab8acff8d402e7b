"""Named starting points, as changes to the defaults in `opre.core.config`."""

from typing import Any

from opre.core import architecture
from opre.core import config
from opre.core import game
from opre.core import settings

# Undoes everything in the defaults that the paper does not do.
NO_DEPARTURES: dict[str, Any] = {
  "network.hindsight_counts": False,
  "network.critic_units": 0,
  "network.previous_action": False,
  "network.shares": False,
  "network.episode_codes": 0,
  "loss.trace_lambda": 1.0,
  "acting.hold_option": False,
  "acting.past_share": 0.0,
  "acting.past_random_option": False,
}
# The paper gives no weights, so these are ours, but they are constant and KL
# has only one.
WEIGHTS_WITHOUT_DEPARTURES: dict[str, Any] = {
  "learner.optimiser": "soap",
  "learner.learning_rate": 1.5e-3,
  "loss.reward_scale": "auto",
  "loss.value": 1.0,
  "loss.entropy": 0.002,
  # KL pulls q towards p, which knows nothing at first. Unless the regulariser
  # outweighs it, q stays uniform, and so all the options learn the same.
  "loss.kl_p": 0.2,
  "loss.kl_q": 0.2,
  "loss.option_entropy": 0.24,
}

PRESETS: dict[str, dict[str, Any]] = {
  # Seconds: shows that everything is connected.
  "smoke": {
    "num_steps": 20_000,
    "network": {"torso": (16,), "lstm": 16, "option_units": 8},
    "learner": {"unroll_length": 16, "batch_size": 32, "xla": False},
    "acting": {"batches": 2},
    "evaluation": {"episodes": 12},
    "saving": {"snapshot_steps": 10_000},
  },
  # Tuned for two cores.
  "laptop": {},
  # The paper's network, batch, population and way of acting, with every
  # departure off. The paper's text gives no steps, learning rate or weights.
  "paper": {
    "population_size": 6,
    "num_steps": 1_000_000_000,
    "network": {
      "conv_channels": 6,
      "lstm": 128,
      "options": 16,
      "option_units": 128,
      "hindsight": (64, 64),
    },
    "learner": {"unroll_length": 100, "batch_size": 16},
    "acting": {"batches": 6},
    "saving": {"snapshot_steps": 10_000_000},
    **NO_DEPARTURES,
    **WEIGHTS_WITHOUT_DEPARTURES,
  },
}

# Further changes for self-play by the `plain` recipe. Each step needs the one
# before: q finds the opponent's resource, the regulariser sharpens q, the
# options learn to collect, and only then has p something to guess.
SELF_PLAY: dict[str, dict[str, Any]] = {
  "laptop": {
    "network": {"hindsight_counts": True},
    "loss": {
      "trace_lambda": 0.85,
      "option_entropy": ((1.5e6, 0.0002), (3e6, 0.0007)),
      "kl_p": ((8e6, 0), (12e6, 0.1), (20e6, 0.3)),
      "entropy": ((14e6, 0.0002), (20e6, 0.001)),
    },
    "learner": {"optimiser": "soap", "learning_rate": 1.5e-3},
    "acting": {
      "past_share": 0.75,
      "past_after": 10_000_000,
      "past_random_option": True,
    },
  },
}

# Further changes for the `discovery` recipe, in any preset. Nothing here is
# timed in steps, or depends on the size of the rewards.
DISCOVERY: dict[str, Any] = {
  "recipe": "discovery",
  "network": {"hindsight_counts": True},
  "loss": {
    "reward_scale": "auto",
    "trace_lambda": 0.9,
    "value": 1.0,
    "entropy": 0.0015,
    "kl_p": 0.2,
    "kl_q": 0.0,
    "option_entropy": 0.002,
  },
  "learner": {"optimiser": "soap", "learning_rate": 2e-3},
  "acting": {
    "hold_option": False,
    "past_share": 0.3,
    "past_random_option": True,
    "one_opponent": True,
  },
}
# With the entropy bonus that suits options, a flat policy stays uniform.
DISCOVERY_WITHOUT_OPTIONS = {"loss.entropy": 0.0003, "loss.trace_lambda": 0.8}
# Pi is told the answer, so neither its gradient nor its value pays for looking.
DISCOVERY_WITH_BEHAVIOUR_GRADIENT = {
  "loss.behaviour_gradient": 3.0,
  "loss.behaviour_value": True,
}
# At the step sizes that suit new weights, SOAP undoes trained ones in under a
# hundred updates.
SOAP_FROM_WEIGHTS = {"learner.learning_rate": 3e-4}
_LAPTOP_DISCOVERY = {"population_size": 1, "num_steps": 20_000_000}

# Further changes for the `equilibrium` recipe, in any preset. These too are the
# same for every game.
EQUILIBRIUM: dict[str, Any] = {
  "recipe": "equilibrium",
  "loss": {
    "reward_scale": "auto",
    "trace_lambda": 0.9,
    "value": 0.1,
    "entropy": 0.003,
    "kl_p": 0.2,
    "kl_q": 0.0,
    "option_entropy": 0.0002,
  },
  "learner": {"optimiser": "soap", "learning_rate": 0.006, "cooldown": 1.0},
  "acting": {"hold_option": False},
}
_LAPTOP_EQUILIBRIUM = {
  "population_size": 1,
  "num_steps": 10_000_000,
  "learner.unroll_length": 16,
  "saving.snapshot_steps": 250_000,
}
_MIN_UPDATES, _MIN_BATCH_SIZE = 1000, 24
_RECIPES = {
  "discovery": (DISCOVERY, _LAPTOP_DISCOVERY),
  "equilibrium": (EQUILIBRIUM, _LAPTOP_EQUILIBRIUM),
}

# Further changes when `opponents` is not `self`. Frozen opponents have their
# strategies from the first step, so p and q need no gentle start. With less
# entropy, the options settle on wandering before they have learned anything.
AGAINST_FROZEN: dict[str, dict[str, Any]] = {
  "laptop": {
    "network": {"options": 4},
    "loss": {
      "trace_lambda": 0.9,
      "entropy": 0.002,
      "kl_p": 0.2,
      "option_entropy": 0.003,
    },
    # The actor, with many players to call, is the slow side and must not wait.
    "learner": {"queue_size": 3},
    "acting": {"hold_option": False},
  },
}

# Defaults that have changed, by preset. Stored runs keep them.
FORMER: dict[str, dict[str, Any]] = {
  "paper": {
    "loss.reward_scale": 0.05,
    "loss.value": 0.5,
    "loss.entropy": 0.0005,
    "loss.kl_p": 0.01,
    "loss.kl_q": 0.01,
    "loss.option_entropy": 0.003,
    "learner.optimiser": "adam",
    "learner.learning_rate": 4e-4,
    "learner.queue_size": 6,
  },
}


def default_recipe(preset: str, self_play: bool) -> str:
  return "discovery" if preset == "laptop" and self_play else "plain"


def recipe_for(spec: game.GameSpec) -> str:
  """Returns what takes the place of `discovery` in a game that is not ours.

  Discovery suits players that commit to a strategy by gathering an inventory
  that the others cannot see. A hand of cards is dealt, and not gathered.
  """
  if spec.num_players == 1:  # It has no opponents to discover.
    return "plain"
  hidden = architecture.inputs(spec.concealed or spec.observation)
  gathers = any(item.is_inventory for item in hidden) and not spec.turn_based
  return "discovery" if gathers else "equilibrium"


def short_batch_size(run: config.Run) -> int:
  """Returns a batch size that leaves `equilibrium` enough updates to learn."""
  fitting = run.num_steps // (_MIN_UPDATES * run.learner.unroll_length)
  return min(max(fitting, _MIN_BATCH_SIZE), config.Learner().batch_size)


def start(
  preset: str, self_play: bool = True, recipe: str | None = None
) -> config.Run:
  """Returns the run that a preset makes, before any change of the user's."""
  run = settings.updated(config.Run(preset=preset), PRESETS[preset])
  if found := _RECIPES.get(str(recipe or default_recipe(preset, self_play))):
    changes, on_laptop = found
    run = settings.updated(run, changes)
    return settings.updated(run, on_laptop if preset == "laptop" else {})
  further = SELF_PLAY if self_play else AGAINST_FROZEN
  return settings.updated(run, further.get(preset, {}))
