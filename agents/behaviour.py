"""The behaviour policy mu (equation 3), which is the only one that acts."""

from typing import Any, NamedTuple

import numpy as np

from opre.core import architecture
from opre.core import game
from opre.networks.cpu import forward as forward_lib
from opre.networks.cpu import kernels


class State(NamedTuple):
  """What each seat remembers, and how it came to its last action.

  Attributes:
    core: The network's recurrent state.
    noise: [N, K], the Gumbel noise of this episode.
    code: [N], this episode's random input, or -1 if the network reads none.
    action: [N], the last action.
    log_prob: [N], the log probability that it had.
    p: [N, K], p(z | x) at that step.
    option: [N], the option that acted or, in a mixture, the likeliest.
  """

  core: Any
  noise: np.ndarray
  code: np.ndarray
  action: np.ndarray
  log_prob: np.ndarray
  p: np.ndarray
  option: np.ndarray

  @property
  def drawn(self) -> game.Observation:
    """What the player added to its observation, which a learner needs too."""
    return {architecture.EPISODE_CODE: self.code} if self.code[0] >= 0 else {}


class Behaviour:
  """A `policy.Policy` that acts by a network.

  Attributes:
    forward: The network. An actor loads new weights into it.
  """

  def __init__(
    self,
    forward: forward_lib.Forward,
    hold_option: bool = False,
    option: int | None = None,
    random_option: bool = False,
    together: bool = False,
  ):
    """Acts by the paper's mixture, unless told otherwise.

    Args:
      forward: The network.
      hold_option: Act by option `argmax(log p + g)`, with g drawn once an
        episode. That is a sample from p which changes only when p does.
      option: Act by this option alone, as in section 5.6 of the paper.
      random_option: Act by option `argmax(g)`, whatever p comes to believe.
      together: Seats that start an episode in the same step, as those of one
        game do, share their g and their code.
    """
    self.forward = forward
    self.takes_any_rows = forward.takes_any_rows
    self._hold_option = hold_option
    self._option = option
    self._random_option = random_option
    self._together = together

  def initial_state(self, num_seats: int) -> State:
    shape = (num_seats, self.forward.num_options)
    return State(
      core=self.forward.initial_state(num_seats),
      noise=np.zeros(shape, np.float32),
      code=np.full(num_seats, 0 if self.forward.num_codes else -1, np.int32),
      action=np.full(num_seats, -1, np.int32),
      log_prob=np.zeros(num_seats, np.float32),
      p=np.zeros(shape, np.float32),
      option=np.zeros(num_seats, np.int32),
    )

  def step(
    self,
    observation: game.Observation,
    first: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> tuple[np.ndarray, State]:
    first = np.asarray(first, bool)
    previous_action = np.where(first, np.int32(-1), state.action)
    code = state.code
    if self.forward.num_codes:
      draws = 1 if self._together else len(first)
      fresh = rng.integers(self.forward.num_codes, size=draws, dtype="i4")
      code = np.where(first, fresh, code)
      observation = {**observation, architecture.EPISODE_CODE: code}
    logits, core = self.forward(observation, previous_action, first, state.core)
    p, eta, noise = kernels.softmax(logits.p), logits.eta, state.noise
    scores = p[:0]  # None: mix the options by p.
    if self._option is not None:
      scores = np.zeros_like(p)
      scores[:, self._option] = 1
    elif (self._hold_option or self._random_option) and p.shape[1] > 1:
      if starting := np.count_nonzero(first):
        noise = noise.copy()
        draws = 1 if self._together else starting
        noise[first] = rng.gumbel(size=(draws, p.shape[1]))
      scores = noise if self._random_option else logits.p + noise
    if (mask := observation.get(game.ACTION_MASK)) is not None:
      eta = np.where(mask[:, None], eta, np.float32(-1e9))
    action, log_prob = kernels.choose(
      p, scores, np.ascontiguousarray(eta), rng.random(len(p))
    )
    option = (scores if len(scores) else p).argmax(axis=1).astype(np.int32)
    return action, State(core, noise, code, action, log_prob, p, option)
