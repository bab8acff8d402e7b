"""Players whose options are known, because they were built by hand."""

from typing import NamedTuple

import numpy as np

from opre import environments
from opre.core import architecture
from opre.core import config
from opre.environments.grid import maps
from opre.environments.grid import rules
from opre.runs import snapshots

TAGGER, WATCHER = 3, 4  # Options 0, 1 and 2 each collect one resource.
MAX_STEPS = 40
_R, _P, _S = maps.FIXED_SITES
MAP = "\n".join([f"{_R}_{_P}_{_S}", "_____", f"{_S}_{_R}_{_P}"]).replace(
  "_", maps.FLOOR
)

_AHEAD = 9  # The cell of a view that is in front of the player.
_WALL, _SEEN = 3, 4  # Units 0, 1 and 2 mark a resource ahead.


def game():
  return environments.make("rws", map=MAP, max_steps=MAX_STEPS)


def save(path, critic="factorised", still=False, **origin):
  """Saves a real network of five options.

  p puts its weight on the watcher exactly when an opponent is in view, and q on
  the option that collects what the opponent has most of.

  Args:
    path: The snapshot.
    critic: With `own` there is no q.
    still: Makes every option wait, for an opponent that does nothing.
    **origin: For the header.
  """
  view = np.zeros((16, 10, 5))
  view[_AHEAD, [2, 3, 4, rules.Cell.WALL], [0, 1, 2, _WALL]] = 1
  view[:, rules.Cell.FACING_SAME :, _SEEN] = 1
  act = rules.Action
  w, b = np.zeros((5, 5, 8)), np.full((5, 8), -100.0)
  b[:, act.TURN_LEFT] = 0
  for k in range(3):  # It never steps on another resource.
    b[k, act.FORWARD], b[k, act.TURN_RIGHT] = 1, 0
    w[k, [u for u in (0, 1, 2, _WALL) if u != k], act.FORWARD] = -200
  b[TAGGER, act.TAG] = 0
  w[WATCHER, _SEEN, act.WAIT] = 300
  b[:, act.WAIT] += 1000 * still
  eye, zero = np.eye(5), np.zeros(5)
  weights = {
    "torso/linear_0/w": np.vstack([np.zeros((3, 5)), view.reshape(-1, 5)]),
    "torso/linear_0/b": zero,
    # The LSTM forgets everything, and passes its input through.
    "core/w_i": np.kron([[0, 0, 10, 0]], eye),
    "core/w_h": np.zeros((5, 20)),
    "core/b": np.repeat([20, -20, 0, 20], 5),
    "p/w": 40 * np.outer(eye[_SEEN], eye[WATCHER]),
    "p/b": [0, 0, 0, -15, -15],
    "eta/hidden/w": np.tile(eye, 5),
    "eta/hidden/b": np.zeros(25),
    "eta/w": w,
    "eta/b": b,
  }
  if critic == "factorised":
    weights |= {
      "hindsight/linear_0/w": np.eye(163, 3),
      "hindsight/linear_0/b": np.zeros(3),
      "q/w": 20 * np.eye(3, 5),
      "q/b": zero,
    }
  spec = game().spec
  header = snapshots.Header(
    agent="opre",
    heads=architecture.Heads(options=True, critic=critic),
    network=config.Network(
      torso=(5,),
      lstm=5,
      options=5,
      option_units=5,
      hindsight=(3,),
      previous_action=False,
      shares=False,
    ),
    game=spec.name,
    rules=dict(spec.rules),
    rules_version=spec.rules_version,
    interface=snapshots.interface(spec),
    steps=0,
    origin=origin,
  )
  arrays = {name: np.float32(value) for name, value in weights.items()}
  snapshots.save(path, snapshots.Snapshot(header, arrays))


class _State(NamedTuple):
  p: np.ndarray


class Hands:
  """A user's own policy, whose option k takes action k."""

  def __init__(self, spec, option=None, p=(0.5, 0.3, 0.2)):
    self._option, self._p = option, p

  def initial_state(self, num_seats):
    return _State(np.tile(self._p, (num_seats, 1)))

  def step(self, observation, first, state, rng):
    if self._option is None:
      return rng.integers(3, size=len(first)), state
    return np.full(len(first), self._option), state
