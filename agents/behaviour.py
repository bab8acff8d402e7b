"""The behaviour policy mu (equation 3), which is the only one that acts."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from opre.core import architecture
from opre.core import errors
from opre.core import game
from opre.networks.cpu import acting
from opre.networks.cpu import forward as forward_lib


class State(NamedTuple):
  """What each seat remembers, and how it came to its last action.

  Attributes:
    core: The network's recurrent state.
    noise: [N, K], the Gumbel noise of this episode, if it acts by one option.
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


def _masked(eta: np.ndarray, observation: game.Observation) -> np.ndarray:
  if (mask := observation.get(game.ACTION_MASK)) is None:
    return eta
  return np.where(mask[:, None], eta, np.float32(-1e9))


class Behaviour:
  """A `policy.Policy` that acts by a network.

  Attributes:
    forward: The network. An actor loads new weights into it.
    advances: Whether `advance` works. Sonnet would trace each number of rows.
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
    self.advances = isinstance(forward, forward_lib.NumpyForward)
    self._option, self._together = option, together
    held = (hold_option or random_option) and forward.num_options > 1
    self._draws = held and option is None
    self._mixes = not held and option is None
    self._follows_p = float(option is None and not random_option)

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
    first, rows = np.array(first, bool), np.arange(len(first))
    state = State(state.core, *map(np.copy, state[1:]))
    seen, action = self._inputs(observation, first, rows, state, rng)
    logits, core = self.forward(seen, action, first, state.core)
    self._choose(logits, seen, rows, state, rng)
    return state.action, state._replace(core=core)

  def advance(
    self,
    observation: game.Observation,
    first: np.ndarray,
    rows: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> np.ndarray:
    """As `step` for the seats in `rows`, whose state it changes in place."""
    assert isinstance(self.forward, forward_lib.NumpyForward)
    seen, action = self._inputs(observation, first, rows, state, rng)
    logits = self.forward.advance(seen, action, first, rows, state.core)
    self._choose(logits, seen, rows, state, rng)
    return state.action.take(rows)

  def action_probabilities(
    self, observations: game.Observation, actions: np.ndarray
  ) -> np.ndarray:
    """See `policy.Explicit`.

    An option or a code that lasts the episode is drawn in secret, so each is
    weighted by how likely it made the earlier actions.
    """
    if self._draws and self._follows_p:
      raise errors.UserError(
        "it holds an option by noise that lasts the episode, which gives its"
        " actions no probabilities in closed form. Add ,hold_option=false to"
        " score its mixture."
      )
    codes = range(self.forward.num_codes) or [None]
    log_probs = np.concatenate(
      [self._replay(observations, actions, code) for code in codes], axis=2
    )  # [T, N, draws, A]
    taken = np.take_along_axis(log_probs[:-1], actions[..., None, None], 3)
    posterior = special.softmax(taken.sum(axis=0), axis=1)
    return (posterior * np.exp(log_probs[-1])).sum(axis=1)

  def _replay(
    self, observations: game.Observation, actions: np.ndarray, code: int | None
  ) -> np.ndarray:
    """Returns log probabilities [T, N, options that it may have drawn, A]."""
    seats, found = actions.shape[1], []
    core = self.forward.initial_state(seats)
    for t, action in enumerate([np.full(seats, -1), *actions]):
      seen = {name: array[t] for name, array in observations.items()}
      if code is not None:
        seen[architecture.EPISODE_CODE] = np.full(seats, code, np.int32)
      first = np.full(seats, t == 0)
      logits, core = self.forward(seen, action.astype(np.int32), first, core)
      eta = special.log_softmax(_masked(logits.eta, seen).astype(float), axis=2)
      if self._option is not None:
        eta = eta[:, [self._option]]
      elif self._mixes:
        log_p = special.log_softmax(logits.p.astype(float), axis=1)
        eta = special.logsumexp(log_p[..., None] + eta, axis=1, keepdims=True)
      found.append(eta)
    return np.array(found)

  def _inputs(
    self,
    observation: game.Observation,
    first: np.ndarray,
    rows: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> tuple[game.Observation, np.ndarray]:
    """Draws what new episodes need. Returns the inputs and the last actions."""
    if len(new := rows[first]):
      draws = 1 if self._together else len(new)
      state.action[new] = -1
      if self.forward.num_codes:
        state.code[new] = rng.integers(self.forward.num_codes, size=draws)
      if self._draws:
        state.noise[new] = rng.gumbel(size=(draws, state.noise.shape[1]))
    if self.forward.num_codes:
      observation = {**observation, architecture.EPISODE_CODE: state.code[rows]}
    return observation, state.action.take(rows)

  def _choose(
    self,
    logits: forward_lib.Logits,
    observation: game.Observation,
    rows: np.ndarray,
    state: State,
    rng: np.random.Generator,
  ) -> None:
    eta = _masked(logits.eta, observation)
    chosen = rows, state.p, state.option
    acting.believe(logits.p, self._follows_p, state.noise, *chosen)
    if self._option is not None:
      state.option[:] = self._option
    eta, uniforms = np.ascontiguousarray(eta), rng.random(len(rows))
    acting.choose(
      eta, uniforms, self._mixes, *chosen, state.action, state.log_prob
    )
