"""The methods that `transfer` compares, as records that its stages read."""

from typing import Literal, NamedTuple


class Method(NamedTuple):
  """How an agent meets a new level.

  Attributes:
    learner: What fine-tunes there: a key of `FAMILIES`.
    start: Its first weights. `joint` is the selected joint agent, and `longer`
      is that agent after all the experts' steps on every training level.
  """

  learner: str
  start: Literal["scratch", "joint", "expert", "wrong_expert", "longer"]


# The learner whose joint agent each one starts from.
FAMILIES = {
  "ppo": "ppo",
  "curious_ppo": "ppo",
  "rainbow": "rainbow",
  "epsilon_rainbow": "rainbow",
  "opre": "opre",
  "baseline": "baseline",
  "blind": "blind",
}

FLOOR = "blind"  # It is tested beside whatever else is asked for.
METHODS = {
  FLOOR: Method("blind", "scratch"),
  "scratch": Method("ppo", "scratch"),
  "joint": Method("ppo", "joint"),
  "experts": Method("ppo", "expert"),
  "wrong_expert": Method("ppo", "wrong_expert"),
  "joint_longer": Method("ppo", "longer"),
  "opre": Method("opre", "joint"),
  "baseline": Method("baseline", "joint"),
  "curiosity": Method("curious_ppo", "joint"),
  "rainbow": Method("rainbow", "scratch"),
  "rainbow_epsilon": Method("epsilon_rainbow", "scratch"),
  "rainbow_joint": Method("rainbow", "joint"),
  "rainbow_joint_epsilon": Method("epsilon_rainbow", "joint"),
}
DEFAULT = (
  "scratch",
  "joint",
  "experts",
  "wrong_expert",
  "joint_longer",
  "opre",
  "baseline",
)
