"""Each framework's own checks, and the examples in the manual."""

import importlib.util
import pathlib
import pickle
import re
import subprocess
import sys
import warnings

from absl.testing import absltest
from absl.testing import parameterized
from dm_env import test_utils
from gymnasium import vector
from gymnasium.utils import env_checker
from gymnasium.wrappers import vector as vector_wrappers
import numpy as np
import pettingzoo.test
import pettingzoo.utils

from opre import environments
from opre.agents import shipped
from opre.core import errors
from tests.environments.external import samples

_ROOT = pathlib.Path(__file__).parents[3]
_KNOCKOUT = f"{samples.__name__}:Knockout"


class _SingleSeatMixin(test_utils.EnvironmentTestMixin):
  def make_object_under_test(self):
    return environments.single_seat_env(self.name, seed=0, max_steps=7)


class RwsTest(_SingleSeatMixin, absltest.TestCase):
  name = "rws"


class RwsLab2dTest(_SingleSeatMixin, absltest.TestCase):
  name = "rws_lab2d"


class ArenaTest(_SingleSeatMixin, absltest.TestCase):
  name = "arena"


class FrameworkTest(parameterized.TestCase):
  @parameterized.parameters(*environments.NAMES, _KNOCKOUT)
  def test_pettingzoo_api(self, name):
    with warnings.catch_warnings():
      warnings.simplefilter("error", UserWarning)
      pettingzoo.test.parallel_api_test(environments.pettingzoo_env(name))

  @parameterized.parameters(*environments.NAMES)
  def test_pettingzoo_seed(self, name):
    pettingzoo.test.parallel_seed_test(
      lambda: environments.pettingzoo_env(name, max_steps=100)
    )

  def test_pettingzoo_turn_based(self):
    env = environments.pettingzoo_env("arena", max_steps=10)
    with warnings.catch_warnings():
      warnings.simplefilter("ignore")  # It advises against dict observations.
      pettingzoo.test.api_test(pettingzoo.utils.parallel_to_aec(env), 20)

  @parameterized.parameters(
    *[(name, "rgb_array") for name in environments.NAMES],
    ("pettingzoo.classic.rps_v2:parallel_env", None),
  )
  def test_gymnasium(self, name, render_mode):
    env = environments.gymnasium_env(name, render_mode=render_mode)
    with warnings.catch_warnings():
      warnings.simplefilter("error", UserWarning)
      warnings.filterwarnings("ignore", ".*alternative render modes")
      env_checker.check_env(env)

  @parameterized.parameters(*environments.NAMES)
  def test_gymnasium_vector_under_a_standard_wrapper(self, name):
    envs = environments.gymnasium_vector_env(name, num_envs=3, max_steps=4)
    self.assertIs(
      envs.metadata["autoreset_mode"], vector.AutoresetMode.NEXT_STEP
    )
    envs = vector_wrappers.DictInfoToList(
      vector_wrappers.RecordEpisodeStatistics(envs)
    )
    self.assertIn(envs.reset(seed=0)[0], envs.observation_space)
    lengths = []
    for _ in range(14):
      observation, *_, infos = envs.step(np.zeros(3, int))
      self.assertIn(observation, envs.observation_space)
      for info in infos:
        self.assertEqual("episode" in info, "episode_statistics" in info)
        if "episode" in info:
          lengths.append(info["episode"]["l"])
          self.assertEqual(info["episode_statistics"]["tags"], 0)
    self.assertEqual(lengths, [4] * 9)

  def test_rendering(self):
    mode = {"render_mode": "rgb_array"}
    parallel = environments.pettingzoo_env("rws", **mode)
    envs = environments.gymnasium_vector_env("rws", num_envs=2, **mode)
    for env in (parallel, envs):
      with self.assertRaisesRegex(errors.UserError, "reset"):
        env.render()
      env.reset(seed=0)
    native = environments.load("rws", seed=0)
    native.reset()
    np.testing.assert_array_equal(parallel.render(), native.games.render())
    first, second = envs.render()
    self.assertEqual(first.shape, parallel.render().shape)
    self.assertFalse(np.array_equal(first, second))

  @parameterized.parameters(("rws", "human"), (_KNOCKOUT, "rgb_array"))
  def test_unknown_render_mode(self, name, mode):
    with self.assertRaisesRegex(errors.UserError, "render_mode"):
      environments.pettingzoo_env(name, render_mode=mode)

  def test_a_pickled_environment_plays_on(self):
    env = environments.gymnasium_env("arena")
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    for action in range(8):
      np.testing.assert_equal(twin.step(action), env.step(action))

  def test_no_tensorflow(self):
    code = """if True:
      import sys
      from opre import environments
      assert not {"gymnasium", "pettingzoo"} & set(sys.modules)
      environments.pettingzoo_env("rws").reset()
      environments.single_seat_env("rws").reset()
      environments.gymnasium_env("rws").reset()
      environments.gymnasium_vector_env("rws", num_envs=2).reset()
      assert not {"tensorflow", "opre.agents"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True, cwd=_ROOT)


def _run_example(containing):
  page = (_ROOT / "docs/adapters.md").read_text()
  blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
  (code,) = [block for block in blocks if containing in block]
  names = {}
  exec(code, names)
  return names


class ManualTest(absltest.TestCase):
  def test_pettingzoo(self):
    truncations = _run_example("pettingzoo_env")["truncations"]
    self.assertEqual(list(truncations.values()), [True] * 5)

  @absltest.skipUnless(shipped.sets("rws"), "needs the shipped players")
  def test_shipped_opponents(self):
    names = _run_example("players.load")
    self.assertLen(names["env"].opponents, 12)
    self.assertStartsWith(names["info"]["opponents"][0], "holdout/")
    self.assertIn(names["env"].step(1)[0], names["env"].observation_space)

  @absltest.skipUnless(importlib.util.find_spec("jax"), "needs JAX")
  def test_self_play(self):
    names = _run_example("import jax")
    self.assertIs(names["envs"].opponents[0].policy, names["agent"])
    self.assertBetween(float(np.abs(names["agent"].weights).max()), 1e-4, 10)


if __name__ == "__main__":
  absltest.main()
