"""What a network hands to the loss, and to the policy that acts."""

from typing import Any, NamedTuple


class Outputs(NamedTuple):
  """A network's outputs over T rows of B seats.

  The short axes K and A come first, because a CPU reduces over a leading axis
  several times faster than over a short last one.

  Attributes:
    eta: [K, A, T, B], the options' logits, with illegal actions masked. A flat
      policy has K = 1.
    p: [K, T, B], the logits of p(z | x), if the network has options or q.
    q: [K, T, B], the logits of q(z | x'), if the critic is factorised.
    c: [K, T, B], the values c(x, z). Without q it is V itself, and K = 1.
    prediction: [F, T, B], a guess at `truth`, if the network makes one.
    truth: [F, T, B], the concealed counts (the opponents' inventories) as mean
      shares, or in a game with none its other concealed features.
    state: The recurrent state after the last row, as in `Unroll.state`. An
      agent's own network acts by it.
  """

  eta: Any
  p: Any
  q: Any
  c: Any
  prediction: Any = None
  truth: Any = None
  state: Any = None
