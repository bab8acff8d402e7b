"""Who reads which observation, in the layout of Melting Pot's substrates."""

import random
import sys
import types
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import dm_env
from dm_env import specs
import numpy as np

from opre import environments
from opre.core import config
from opre.core import errors
from opre.core import world
from opre.experiments.training import listing

_SPEC = {
  "RGB": specs.Array((8, 8, 3), np.uint8),
  "INVENTORY": specs.Array((3,), np.float64),
  "READY_TO_SHOOT": specs.Array((), np.float64),
  "INTERACTION_INVENTORIES": specs.Array((2, 3), np.float64),
  "COLLECTIVE_REWARD": specs.Array((), np.float64),
  "WORLD.RGB": specs.Array((16, 24, 3), np.uint8),
}
_PERMITTED = {"RGB", "INVENTORY", "READY_TO_SHOOT", "COLLECTIVE_REWARD"}
_NAME = "meltingpot:duel"


class Substrate(dm_env.Environment):
  """Every array is filled with a number that it draws, plus the seat."""

  def __init__(self, roles=("default",) * 2, note=False, observations=None):
    self._seats, self._base = range(len(roles)), random.randint(1, 99)
    self._spec = _SPEC | ({"NOTE": specs.StringArray(())} if note else {})
    self._spec |= {observations: _SPEC["INVENTORY"]} if observations else {}

  def action_spec(self):
    return tuple(specs.DiscreteArray(8, np.int64) for _ in self._seats)

  def observation_spec(self):
    return [self._spec for _ in self._seats]

  def reset(self):
    return dm_env.restart(
      [
        {k: np.full(x.shape, self._base + p) for k, x in self._spec.items()}
        for p in self._seats
      ]
    )

  def step(self, actions):
    return dm_env.termination([0.0 for _ in actions], self.reset().observation)


def _first(game, seed=0):
  actions = np.zeros((1, game.spec.num_players), int)
  return game.batch(1, seed).advance(actions, [True])


class SelectionTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    roles = ("predator", "prey", "prey")
    known = types.SimpleNamespace(default_player_roles=roles, valid_roles=roles)
    substrate = types.SimpleNamespace(
      SUBSTRATES={"duel"},
      get_config=lambda name: known,
      build=lambda name, roles: Substrate(roles),
    )
    sys.modules["meltingpot"] = types.SimpleNamespace(substrate=substrate)
    self.addCleanup(sys.modules.pop, "meltingpot", None)

  @parameterized.parameters(_NAME, f"{__name__}:Substrate")
  def test_by_default_a_policy_gets_what_melting_pot_permits(self, name):
    game = environments.make(name)
    for each in (game.spec, _first(game)):
      self.assertCountEqual(each.observation, _PERMITTED)
      self.assertContainsSubset(_SPEC.keys() - _PERMITTED, each.concealed)

  @parameterized.parameters(
    ({"dropped": "WORLD.*, RGB"}, _PERMITTED - {"RGB"}, {"RGB", "WORLD.RGB"}),
    ({"dropped": "[WORLD,RGB]"}, _PERMITTED - {"RGB"}, {"RGB", "WORLD.RGB"}),
    ({"concealed": ["INVENTORY"]}, _PERMITTED - {"INVENTORY"}, set()),
    ({"observed": ["RGB"]}, {"RGB"}, _PERMITTED - {"RGB"}),
    ({"observed": "RGB", "concealed": "*"}, {"RGB"}, set()),
    ({"observed": ["WORLD.RGB"]}, {"WORLD.RGB"}, _PERMITTED),
  )
  def test_settings(self, given, observed, dropped):
    dotted = {f"observations.{fate}": names for fate, names in given.items()}
    game = environments.make(_NAME, observations=given)
    self.assertEqual(game.spec, environments.make(_NAME, **dotted).spec)
    game = world.hidden(environments.make(_NAME, **game.spec.rules))
    self.assertCountEqual(game.spec.dropped, dropped)
    for each in (game.spec, _first(game)):
      self.assertCountEqual(each.observation, observed)
      read = {name.partition("+")[0] for name in each.concealed}
      self.assertEqual(read, _SPEC.keys() - dropped)
      self.assertIsNone(each.exposed)  # No stored player gets round them.

  def test_the_critic_gets_each_players_concealed_array(self):
    frame = _first(environments.make(_NAME, observations={"concealed": "INV*"}))
    base = frame.observation["READY_TO_SHOOT"][0, 0]
    names = ("INVENTORY", "INVENTORY+1", "INVENTORY+2")
    found = [frame.concealed[name][0, 1, 0] - base for name in names]
    self.assertEqual(found, [1, 2, 0])

  def test_what_is_dropped_need_not_be_numbers(self):
    name = f"{__name__}:Substrate"
    with self.assertRaisesRegex(errors.UserError, "observations.dropped"):
      environments.make(name, note=True)
    game = environments.make(
      name, note=True, **{"observations.dropped": "NOTE"}
    )
    self.assertEqual(game.spec.dropped, ("NOTE",))

  def test_a_games_own_argument_of_that_name_still_reaches_it(self):
    game = environments.make(f"{__name__}:Substrate", observations="SMELL")
    self.assertIn("SMELL", game.spec.observation)
    game = environments.make(game.spec.name, observations={"dropped": "RGB"})
    self.assertEqual(game.spec.dropped, ("RGB",))

  def test_a_run_lists_them(self):
    given = {"observed": "RGB", "dropped": "INTER*"}
    spec = environments.make(_NAME, observations=given, roles=["prey"] * 2).spec
    self.assertEqual(
      listing.lines(config.Run(game=_NAME), spec),
      [
        "Observed by the policy: RGB [8, 8, 3]",
        "Concealed, for the critic alone: RGB [8, 8, 3], WORLD.RGB [16, 24, 3]",
        "Dropped: INVENTORY, READY_TO_SHOOT, INTERACTION_INVENTORIES,"
        " COLLECTIVE_REWARD",
      ],
    )

  def test_a_substrate_has_roles_and_follows_the_seed(self):
    game, state = environments.make(_NAME), random.getstate()
    self.assertEqual(game.spec.roles, ("predator", "prey", "prey"))
    drawn = [_first(game, x).observation["RGB"].max() for x in (0, 0, 1)]
    self.assertEqual(drawn[0], drawn[1])
    self.assertNotEqual(drawn[0], drawn[2])
    self.assertEqual(random.getstate(), state)

  @parameterized.parameters(
    ({"observations": {"hidden": "RGB"}}, "game.observations.concealed"),
    ({"observations": {"dropped": "rgb"}}, "Unknown observation.*'rgb'.*RGB"),
    ({"observations": {"dropped": 3}}, "takes a list of names"),
    ({"observations": {"dropped": "*"}}, "nothing to observe"),
    ({"observations": {"dropped": "RGB", "observed": "RGB"}}, "in both"),
    ({"observations": {"concealed": "action_mask"}}, "needs in order to act"),
    ({"roles": ["king"]}, "Unknown role 'king'"),
    ({"roles": "prey"}, "takes a list"),
  )
  def test_refused(self, settings, message):
    with self.assertRaisesRegex(errors.UserError, message):
      environments.make(_NAME, **settings)

  def test_without_melting_pot(self):
    del sys.modules["meltingpot"]
    with (
      mock.patch("importlib.util.find_spec", lambda _: None),
      self.assertRaisesRegex(errors.UserError, "pip install dm-meltingpot"),
    ):
      environments.make(_NAME)


if __name__ == "__main__":
  absltest.main()
