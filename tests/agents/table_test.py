"""Agents that cannot work are refused when they are made or named."""

from absl.testing import absltest
from absl.testing import parameterized

from opre.agents import table
from opre.core import architecture
from opre.core import errors


class TableTest(parameterized.TestCase):
  @parameterized.parameters(
    ("OPRE", "Did you mean 'opre'.*baseline_aux"),
    ("my_agents.py", "package.module:name"),
    ("json:loads", "json:loads is a function.*Agent"),
    ("no_such_module:agent", "Cannot import 'no_such_module'"),
  )
  def test_names(self, name, message):
    with self.assertRaisesRegex(errors.UserError, message):
      table.get(name)

  @parameterized.parameters(
    ({}, {"target": "pi"}),
    ({"options": True}, {"target": "pi_through_q"}),
    ({"options": True}, {"terms": ("kl",)}),
    ({"critic": "concatenated"}, {"terms": ("option_entropy",)}),
    ({"critic": "factorised"}, {"terms": ("behaviour_gradient",)}),
    ({}, {"terms": ("prediction",)}),
  )
  def test_a_target_or_term_needs_its_heads(self, heads, rest):
    with self.assertRaisesRegex(errors.UserError, "for these heads"):
      table.Agent(architecture.Heads(**heads), **rest)


if __name__ == "__main__":
  absltest.main()
