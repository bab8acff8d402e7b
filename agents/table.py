"""The paper's eight agents, as records that one learner reads."""

from collections.abc import Callable
import dataclasses
from typing import Any, Literal

from opre.core import architecture
from opre.core import errors
from opre.core import imports

# The optional terms of `objective.losses`, and the heads that each needs.
_TERMS: dict[str, Callable[[architecture.Heads], bool]] = {
  "kl": lambda heads: heads.critic == "factorised",
  "option_entropy": lambda heads: heads.critic == "factorised",
  "behaviour_gradient": lambda heads: heads.options,
  "prediction": lambda heads: heads.prediction,
}


@dataclasses.dataclass(frozen=True)
class Agent:
  """What sets one agent apart from another.

  Every agent has V-trace's policy gradient and value loss, and an entropy bonus
  on its target policy.

  Attributes:
    heads: The outputs of its network.
    target: The policy that the gradient goes through. `pi` is equation 2 with q
      stopped, `pi_through_q` does not stop it, and `mu` is equation 3, which
      for a flat agent is its one policy.
    terms: Further terms of the loss: `kl`, `option_entropy`,
      `behaviour_gradient`, `prediction`, or functions of a `terms.Context` that
      return a weighted scalar.
    network: Builds a `network.Network` of the agent's own from an
      `Architecture`. Its one forward pass both learns and acts.
  """

  heads: architecture.Heads = architecture.Heads()
  target: Literal["pi", "pi_through_q", "mu"] = "mu"
  terms: tuple[str | Callable[..., Any], ...] = ()
  network: Callable[[architecture.Architecture], Any] | None = None

  def __post_init__(self) -> None:
    targets = ["mu"]
    if self.heads.options and self.heads.critic == "factorised":
      targets += ["pi", "pi_through_q"]
    if self.target not in targets:
      raise errors.unknown("target for these heads", self.target, targets)
    terms = [name for name, fits in _TERMS.items() if fits(self.heads)]
    for term in self.terms:
      if not callable(term) and term not in terms:
        raise errors.unknown("term for these heads", str(term), terms)


_HIERARCHY = architecture.Heads(options=True, critic="factorised")
_OPRE_TERMS = ("kl", "option_entropy")

AGENTS = {
  "opre": Agent(_HIERARCHY, "pi", _OPRE_TERMS),
  "opre_mix_pg": Agent(_HIERARCHY, "pi", (*_OPRE_TERMS, "behaviour_gradient")),
  "opre_q_grad": Agent(_HIERARCHY, "pi_through_q", _OPRE_TERMS),
  "pure_mix": Agent(architecture.Heads(options=True)),
  "baseline": Agent(),
  "baseline_cc": Agent(architecture.Heads(critic="concatenated")),
  "baseline_cc_fact": Agent(
    architecture.Heads(critic="factorised"), terms=("kl",)
  ),
  "baseline_aux": Agent(
    architecture.Heads(prediction=True), terms=("prediction",)
  ),
}


def get(name: str) -> Agent:
  """Returns one of `AGENTS`, or the user's own `package.module:name`."""
  if name in AGENTS:
    return AGENTS[name]
  if not imports.is_reference(name):
    raise errors.unknown("agent", name, [*AGENTS, "package.module:name"])
  agent = imports.load(name)
  if not isinstance(agent, Agent):
    raise errors.UserError(
      f"{name} is a {type(agent).__name__}; it must be an "
      "opre.agents.table.Agent."
    )
  return agent
