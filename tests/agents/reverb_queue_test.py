"""No server stays open unless the user allows it."""

import os
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import psutil

from opre.agents import reverb_queue
from opre.agents.transfer import replay
from opre.core import errors
from opre.core import transfer_config


def _replay(scratch):
  del scratch
  return replay.Replay(transfer_config.Rainbow(), (2, 2, 1))


def _queue(scratch):
  return reverb_queue.Server(1, scratch)


def _ports():
  connections = psutil.Process().net_connections("tcp")
  return {c.laddr.port for c in connections if c.status == psutil.CONN_LISTEN}


class ConfinementTest(parameterized.TestCase):
  @parameterized.named_parameters(("replay", _replay), ("queue", _queue))
  def test_a_refusal_stops_the_server_unless_it_is_allowed(self, start):
    scratch = self.enter_context(tempfile.TemporaryDirectory())
    confine = reverb_queue.confine

    def refused(port):
      confine(port)  # The test itself leaves nothing open.
      return False

    self.enter_context(mock.patch.object(reverb_queue, "confine", refused))
    self.enter_context(mock.patch.dict(os.environ, OPRE_ALLOW_OPEN_PORTS="0"))
    before = _ports()
    with self.assertRaisesRegex(errors.UserError, "OPRE_ALLOW_OPEN_PORTS=1"):
      start(scratch)
    self.assertEqual(_ports(), before)

    os.environ["OPRE_ALLOW_OPEN_PORTS"] = "1"
    self.addCleanup(start(scratch).close)
    self.assertLen(_ports() - before, 1)


if __name__ == "__main__":
  absltest.main()
