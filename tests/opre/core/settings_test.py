"""From the text of `--set` to checked settings."""

import json
import random

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import config
from opre.core import errors
from opre.core import schedules
from opre.core import settings
from opre.core import values
from tests.agents import tiny

_RUN = tiny.run()
_VALUES = [
  *("", " ", "0", "1", "-1", "0.5", "1e3", "1e999", "nan", "-inf", "9" * 5000),
  *("true", "FALSE", "x", '"', "'a'", "2020-01-01", "\n", "#", "é", "\udc80"),
  *("[", "]", ",", "[]", "[1, 2]", "[[0, 1]]", "[[2, 1], [1, 1]]", "[[1]]"),
  *("{}", "{a = 1}", "[{rock = 1}]", "{lstm = 3}", "[" * 2000, "0x" + "f" * 99),
]


def _set(*items):
  return settings.updated(_RUN, values.assignments(items))


class ValuesTest(parameterized.TestCase):
  @parameterized.parameters(
    ("a=3", 3),
    (" a = 5e6 ", 5e6),
    ("a=True", True),
    ("a=[1, [2]]", [1, [2]]),
    ("a={rock = 1}", {"rock": 1}),
    ('a="3"', "3"),
    ("a=pure,random", "pure,random"),
    ("a=m:P,checkpoint=x", "m:P,checkpoint=x"),
    ("a=2020-01-01", "2020-01-01"),
    ("a=1\nb=2", "1\nb=2"),
    ("a=", ""),
  )
  def test_values(self, item, expected):
    self.assertEqual(repr(values.assignments([item])), repr({"a": expected}))

  @parameterized.parameters("a", "=1", "")
  def test_a_name_and_an_equals_sign_are_needed(self, item):
    with self.assertRaisesRegex(errors.UserError, "name=value"):
      values.assignments([item])


class SettingsTest(parameterized.TestCase):
  def test_only_what_is_named_changes(self):
    run = _set("num_steps=5e6", "network.torso=[3]", "network={lstm = 9}")
    expected = settings.to_json(_RUN) | {"num_steps": 5_000_000}
    expected["network"] |= {"torso": [3], "lstm": 9}
    self.assertEqual(repr(settings.to_json(run)), repr(expected))

  @parameterized.parameters(
    ("loss.discont=1", "Did you mean 'loss.discount'"),
    ("seed.x=1", "Unknown setting 'seed.x'"),
    ("loss=1", "group of settings"),
    ("loss.discount=1.1", "1.1 for loss.discount"),
    ("loss.discount=nan", "loss.discount"),
    ("population_size=0", "population_size"),
    ("num_steps=1.5", "num_steps"),
    ("network.lstm=true", "network.lstm must be a number"),
    ("network.torso=[]", "network.torso"),
    ("launch=slurm", "'local', 'inline' or 'ray'"),
    ("loss.kl_p=-1", "loss.kl_p.*negative"),
    ("loss.kl_p=[1, 2]", r"loss.kl_p.*\[\[steps, value\]"),
    ("loss.kl_p=[[2, 1], [1, 1]]", "in order"),
    ("loss.kl_p=[]", "loss.kl_p"),
    ("loss.kl_p=[[0, inf]]", "loss.kl_p"),
  )
  def test_mistakes(self, item, message):
    with self.assertRaisesRegex(errors.UserError, message):
      _set(item)

  def test_a_schedule_is_not_replaced_by_true(self):
    with self.assertRaisesRegex(errors.UserError, "loss.kl_p"):
      settings.updated(_set("loss.kl_p=[[0, 1]]"), {"loss.kl_p": True})

  def test_schedules(self):
    loss = _set("loss.kl_p=[[10, 1], [20, 3], [20, 7]]", "loss.kl_q=2").loss
    found = [schedules.at(loss.kl_p, steps) for steps in (0, 10, 15, 21, 99)]
    self.assertEqual(found, [1, 1, 2, 7, 7])
    self.assertEqual(schedules.at(loss.kl_q, 99), 2)

  def test_any_text_gives_settings_that_can_be_stored_or_a_short_error(self):
    rng, accepted = random.Random(0), 0
    names = [*settings.names(_RUN), "loss", "network", "loss.", ".", "seed.x"]
    for _ in range(1200):
      value = "".join(rng.choices(_VALUES, k=rng.choice([1, 1, 2, 3])))
      item = f"{rng.choice(names)}={value}"
      try:
        run = _set(item)
      except errors.UserError as error:
        self.assertLess(len(str(error)), 2000, item)
        continue
      accepted += 1
      if accepted % 8 == 0:
        stored = json.dumps(settings.to_json(run), allow_nan=False)
        self.assertEqual(config.Run(**json.loads(stored)), run, item)
    self.assertGreater(accepted, 50)


if __name__ == "__main__":
  absltest.main()
