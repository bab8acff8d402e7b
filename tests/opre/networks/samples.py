"""Networks with random weights, and random experience to run them on."""

from dm_env import specs
import numpy as np
import tensorflow as tf
import tree

from opre.agents import table
from opre.core import architecture as architecture_lib
from opre.core import game
from opre.core import settings
from opre.core import unroll as unroll_lib
from opre.losses import objective
from opre.losses import terms
from opre.networks import network as network_lib
from opre.networks.cpu import modules as cpu
from tests.agents import tiny

NUM_ACTIONS = 4
GRID = {
  "view": specs.BoundedArray((3, 2), np.uint8, 0, 5),
  "inventory": specs.Array((3,), np.int32),
}
MASK = {game.ACTION_MASK: specs.Array((NUM_ACTIONS,), bool)}

# A column for each seat. The episodes end in every way that an unroll can hold:
# on the first and last rows, after one step, and with and without a wait.
_STEP_TYPES = ["FMMLFMMM", "MLIIFMML", "LFLFMLIF", "IIIIIIII", "MMMMMMMM"]
_ENDINGS = ((1, 1), (2, 2))  # The other LAST rows are cut-offs.


def spec(observation=GRID, num_players=2, concealed=None):
  return game.GameSpec("test", num_players, NUM_ACTIONS, observation, concealed)


def architecture(agent, game_spec, **sizes):
  sizes = settings.updated(tiny.NETWORK, sizes)
  return architecture_lib.Architecture(game_spec, sizes, table.get(agent).heads)


def network(of, seed=0, plain=False):
  """Returns a network and its weights, with no bias at 0 and no flat policy."""
  rng = np.random.default_rng(seed)
  made, weights = network_lib.Network(of), {}
  for name, variable in sorted(network_lib.build(made).items()):
    inputs = np.prod(variable.shape[:-1])
    scale = 0.3 if name.endswith("/b") else 1.5 / np.sqrt(inputs)
    weights[name] = rng.normal(0.05 * scale, scale, variable.shape).astype("f4")
    variable.assign(weights[name])
  if not plain:
    cpu.accelerate(made)
  return made, weights


def arrays(of, leading, rng):
  """Returns random arrays that are within their specs."""

  def one(item):
    shape = (*leading, *item.shape)
    if item.dtype == bool:
      scores = rng.random(shape)
      return scores >= np.minimum(0.4, scores.max(-1, keepdims=True))
    if item.dtype.kind == "f":
      return rng.normal(size=shape).astype(item.dtype)
    low, high = getattr(item, "minimum", -2), getattr(item, "maximum", 9)
    return rng.integers(low, high, shape, item.dtype, endpoint=True)

  return {name: one(item) for name, item in of.items()}


def unroll(of, seed=0):
  """Returns random experience for an architecture, with legal actions."""
  rng = np.random.default_rng(seed)
  step_type = np.int8([["FMLI".index(c) for c in s] for s in _STEP_TYPES]).T
  shape = step_type.shape
  observation = arrays(of.spec.observation, shape, rng)
  others = 1 if of.spec.concealed else of.spec.num_players - 1
  hidden = of.spec.concealed or of.spec.observation
  scores = rng.random((*shape, of.spec.num_actions))
  action = np.argmax(scores * observation.get(game.ACTION_MASK, 1), axis=-1)
  previous = np.where(step_type == game.FIRST, -1, np.roll(action, 1, axis=0))
  discount = np.ones(shape, np.float32)
  discount[tuple(zip(*_ENDINGS, strict=True))] = 0
  state = rng.normal(size=(2, shape[1], of.sizes.lstm)).astype(np.float32)
  return unroll_lib.Unroll(
    observation=observation,
    concealed=arrays(hidden, (*shape, others), rng),
    step_type=step_type,
    reward=rng.normal(0, 5, shape).astype(np.float32),
    discount=discount,
    previous_action=previous.astype(np.int32),
    action=action.astype(np.int32),
    log_prob=np.log(rng.uniform(0.1, 0.6, shape)).astype(np.float32),
    state=tuple(state),
    episodes=np.zeros((shape[1], 3 + len(of.spec.statistics))),
    updates=np.array(0),
  )


def tensors(nest):
  return tree.map_structure(lambda x: x if x is None else tf.constant(x), nest)


def context(agent, outputs, experience, loss=tiny.LOSS):
  """Returns what the terms of the loss take."""
  weights = {name: getattr(loss, name) for name in objective.WEIGHTS}
  target = table.get(agent).target
  return terms.Context(outputs, tensors(experience), loss, weights, target)
