"""What a report plots against steps, and what each quantity tells."""

from collections.abc import Iterable
from typing import NamedTuple


class Quantity(NamedTuple):
  """A figure's subject.

  Attributes:
    name: Of its files, and of its column in them and in an overlay.
    key: In a run's records.
    title: Over the figure.
    axis: The label of its vertical axis.
    meaning: Opens its caption.
  """

  name: str
  key: str
  title: str
  axis: str
  meaning: str = ""


RETURN = Quantity("return", "mean_return", "Return", "Return per episode")
VICTORIES = Quantity(
  "victories",
  "victories",
  "Victories",
  "Victories per episode",
  "Confrontations won. Where the first ends the episode, this is the chance of"
  " winning.",
)
WIN_RATE = Quantity(
  "win_rate",
  "win_rate",
  "Win rate",
  "Share of episodes won",
  "Episodes with a positive return.",
)
NASH_CONV = Quantity(
  "nash_conv",
  "nash_conv",
  "NashConv",
  "Gain of best responses",
  "Exact, by OpenSpiel: what the seats would gain in sum if each alone changed"
  " to its best response. It is 0 at an equilibrium.",
)
PAST = Quantity(
  "return_against_past",
  "past.mean_return",
  "Return against its own past",
  RETURN.axis,
  "Against the member's snapshot from about half as many steps. In a zero-sum"
  " game it falls to 0 as play settles. Each point has the luck of its"
  " episodes too.",
)
HEADLINES = (NASH_CONV, RETURN, VICTORIES, WIN_RATE, PAST)
SCORES = (
  *HEADLINES,
  *(
    Quantity(
      f"return_against_{name}",
      f"by_resource.{name}.mean_return",
      f"Return against {name}",
      RETURN.axis,
    )
    for name in ("rock", "paper", "scissors")
  ),
)


def _diagnostic(key: str, title: str, axis: str, meaning: str = "") -> Quantity:
  return Quantity(key, key, title, axis, meaning)


DIAGNOSTICS = (
  _diagnostic(
    "episode_return",
    "Return in training",
    RETURN.axis,
    "In a zero-sum game, near 0 while members meet only each other.",
  ),
  _diagnostic("episode_victories", "Victories in training", VICTORIES.axis),
  _diagnostic(
    "episode_confrontations",
    "Tags that hit",
    "Hits per episode",
    "Where a hit ends the episode, this is the share that end in a tag.",
  ),
  _diagnostic("episode_length", "Episode length", "Steps per episode"),
  *(
    _diagnostic(f"episode_{name}", f"{name.title()} collected", "Per episode")
    for name in ("rock", "paper", "scissors")
  ),
  _diagnostic(
    "episode_most_collected",
    "Most of one resource",
    "Per episode",
    "High for pure strategies, and near 0 once play turns passive.",
  ),
  _diagnostic("episode_scouted", "Scouting", "Steps with an opponent in view"),
  _diagnostic(
    "kl", "KL(q ‖ p)", "KL divergence (nats)", "How far p's guess is from q."
  ),
  _diagnostic(
    "entropy_q",
    "Entropy of q",
    "Entropy (nats)",
    "At log K, q tells the critic nothing.",
  ),
  _diagnostic(
    "kl_anchor",
    "Distance from the anchor",
    "KL divergence (nats)",
    "How far the policy is from its running average. It falls as play settles.",
  ),
  _diagnostic(
    "kl_hindsight",
    "KL(π ‖ μ)",
    "KL divergence (nats)",
    "How much hindsight would change the player's actions.",
  ),
  _diagnostic("entropy_p", "Entropy of p", "Entropy (nats)"),
  _diagnostic("entropy_pi", "Entropy of the policy π", "Entropy (nats)"),
  *(
    _diagnostic(
      f"explained_{name}",
      f"What {name} knows",
      "Share of variance",
      f"How much of what is concealed, such as the opponent's inventory, {name}"
      " accounts for.",
    )
    for name in "qp"
  ),
  _diagnostic(
    "distinctness",
    "Distinctness of the options",
    "Share of variance",
    "While they are discovered: how much of a player's own concealed features"
    " its option accounts for.",
  ),
  _diagnostic(
    "p_explains_q",
    "What p knows of q",
    "Share of variance",
    "How well the player guesses the group that hindsight gives.",
  ),
  _diagnostic(
    "ratio",
    "Importance ratio",
    "Mean ratio, clipped at 1",
    "Policy lag lowers it, and so does a wrong guess by p.",
  ),
  _diagnostic("policy_lag", "Policy lag", "Updates from acting to learning"),
  _diagnostic("steps_per_second", "Speed", "Steps per second per member"),
)


def diagnostics(keys: Iterable[str]) -> list[Quantity]:
  """Returns `DIAGNOSTICS`, and any statistics of a user's game among `keys`."""
  known = {"episode_tags", *(quantity.key for quantity in DIAGNOSTICS)}
  own = sorted(k for k in set(keys) - known if k.startswith("episode_"))
  return [
    *DIAGNOSTICS,
    *(_diagnostic(k, k.removeprefix("episode_"), "Per episode") for k in own),
  ]
