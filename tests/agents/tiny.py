"""Settings small enough for tests, which lean on no tuned default."""

from opre.core import config
from opre.core import settings

NETWORK = config.Network(
  conv_channels=2,
  torso=(7, 6),
  lstm=5,
  options=3,
  option_units=4,
  hindsight=(6,),
  critic_units=4,
  previous_action=True,
  shares=True,
)

# No two weights are equal, so that a swap shows.
LOSS = config.Loss(
  discount=0.9,
  trace_lambda=0.8,
  reward_scale=0.5,
  value=0.7,
  entropy=0.11,
  kl_p=0.3,
  kl_q=0.2,
  option_entropy=0.13,
  prediction=0.4,
)

_RUN = config.Run(
  agent="opre",
  game="rws",
  population_size=2,
  opponents="self",
  num_steps=10**9,
  num_actors=1,
  launch="inline",
  network=NETWORK,
  loss=LOSS,
  learner=config.Learner(
    unroll_length=5,
    batch_size=8,
    learning_rate=0.01,
    momentum=0.9,
    cooldown=0.0,
    max_gradient_norm=1.0,
    queue_size=2,
    xla=False,  # Compiling takes seconds.
  ),
  acting=config.Acting(
    batches=2, hold_option=False, past_share=0.0, past_after=0
  ),
  evaluation=config.Evaluation(episodes=0, hold_option=False),
  saving=config.Saving(
    snapshot_steps=10**9, checkpoint_seconds=1e6, metrics_seconds=1e6
  ),
)


def run(**changes):
  """Returns a tiny run. A section's changes are given as a mapping."""
  return settings.updated(_RUN, changes)
