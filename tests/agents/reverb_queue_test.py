"""No server stays open, and other machines get in only with its secret."""

import contextlib
import dataclasses
import os
import socket
import ssl
import tempfile
import threading
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized
import numpy as np
import psutil

from opre.agents import reverb_queue
from opre.core import errors
from opre.distributed import relay
from opre.distributed import secret
from tests.launchers import launches

_HOST = "127.0.0.3"  # It stands for a machine's address on the network.
_WEIGHTS = np.random.default_rng(0).integers(256, size=3 * 2**20, dtype="u1")
_HTTP2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # Reverb answers this.


def _ports():
  connections = psutil.Process().net_connections("tcp")
  return {c.laddr.port for c in connections if c.status == psutil.CONN_LISTEN}


class ConfinementTest(absltest.TestCase):
  def test_a_refusal_stops_the_server_unless_it_is_allowed(self):
    scratch = self.enter_context(tempfile.TemporaryDirectory())
    confine = reverb_queue.confine

    def refused(port):
      confine(port)  # The test itself leaves nothing open.
      return False

    self.enter_context(mock.patch.object(reverb_queue, "confine", refused))
    self.enter_context(mock.patch.dict(os.environ, OPRE_ALLOW_OPEN_PORTS="0"))
    before = _ports()
    with self.assertRaisesRegex(errors.UserError, "OPRE_ALLOW_OPEN_PORTS=1"):
      reverb_queue.Server(1, scratch)
    self.assertEqual(_ports(), before)

    os.environ["OPRE_ALLOW_OPEN_PORTS"] = "1"
    self.addCleanup(reverb_queue.Server(1, scratch).close)
    self.assertLen(_ports() - before, 1)

  def test_whoever_came_before_the_confinement_is_cut_off(self):
    listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
    early = self.enter_context(socket.create_connection(listener.getsockname()))
    self.enter_context(listener.accept()[0])
    self.assertTrue(reverb_queue.confine(listener.getsockname()[1]))
    early.settimeout(launches.TIMEOUT)
    self.assertEqual(early.recv(1), b"")


class _Tap:
  """Stands for the network: it carries one connection and keeps its bytes."""

  def __init__(self, address):
    self._listener = socket.create_server((_HOST, 0))
    port = self._listener.getsockname()[1]
    self.address = dataclasses.replace(address, port=port)
    self.seen, self._ends = bytearray(), []
    threading.Thread(target=self._join, args=[address], daemon=True).start()

  def _join(self, address):
    with self._listener:
      self._ends.append(self._listener.accept()[0])
    self._ends.append(socket.create_connection((address.host, address.port)))
    threading.Thread(target=self._copy, args=self._ends, daemon=True).start()
    self._copy(*self._ends[::-1])

  def _copy(self, source, sink):
    with contextlib.suppress(OSError):
      while data := source.recv(2**20):
        self.seen += data
        sink.sendall(data)

  def cut(self):
    while self._ends:
      with self._ends.pop() as end, contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class GateTest(parameterized.TestCase):
  def setUp(self):
    super().setUp()
    scratch = self.enter_context(tempfile.TemporaryDirectory())
    before = set(psutil.Process().children())
    self.server = reverb_queue.Server(1, scratch, _HOST)
    self.addCleanup(self.server.close)
    (self.gate,) = set(psutil.Process().children()) - before
    self.server.publish({"network": {"w": _WEIGHTS}})
    self.address = self.server.address

  def test_weights_and_unrolls_cross_unread_and_a_broken_link_is_named(self):
    tap = _Tap(self.address)
    self.addCleanup(tap.cut)
    client = tap.address.connect()
    (network,) = client.get_variables(["network"])
    np.testing.assert_array_equal(network["w"], _WEIGHTS)
    # Reverb has a short cut for two ends with one process id, as these have.
    self.assertGreater(len(tap.seen), _WEIGHTS.nbytes)
    client.offer([_WEIGHTS])
    launches.wait_until(client.flush, "the queue")
    np.testing.assert_array_equal(self.server.take()[0], _WEIGHTS)
    key = self.address.secret.splitlines()[-2]
    for private in (_WEIGHTS[1000:1016].tobytes(), b"variables", key):
      self.assertEqual(tap.seen.find(private), -1)
    self.assertNotIn(key.decode(), f"{self.address} {self.gate.cmdline()}")

    tap.cut()
    client.offer([_WEIGHTS])
    with self.assertRaisesRegex(errors.RunError, f"no link .* of {_HOST}"):
      launches.wait_until(client.flush, "an error")

  @parameterized.parameters("plain", "no key", "another key")
  def test_a_client_without_the_secret_gets_nothing(self, kind):
    where = self.address.host, self.address.port
    link = self.enter_context(socket.create_connection(where, launches.TIMEOUT))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if kind == "another key":
      context = relay._context(ssl.PROTOCOL_TLS_CLIENT, secret.make())
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    answer = b""
    with contextlib.suppress(ssl.SSLError, ConnectionError):
      if kind != "plain":
        link = self.enter_context(context.wrap_socket(link))
      link.sendall(_HTTP2)
      answer = link.recv(1)
    self.assertEqual(answer, b"")
    self.assertLen(self.address.connect().get_variables(["network"]), 1)

  def test_an_actor_refuses_the_learner_of_another_run(self):
    self.enter_context(mock.patch.object(reverb_queue, "_CONNECT_SECONDS", 2))
    with self.assertRaisesRegex(errors.RunError, "certificate|no learner"):
      dataclasses.replace(self.address, secret=secret.make()).connect()

  def test_a_learner_fails_without_its_gate(self):
    self.gate.kill()
    with self.assertRaisesRegex(errors.RunError, "admits its actors"):
      launches.wait_until(self.server.ready, "an error")

  def test_a_local_run_has_no_gate(self):
    before = psutil.Process().children()
    scratch = self.enter_context(tempfile.TemporaryDirectory())
    server = reverb_queue.Server(1, scratch)
    self.addCleanup(server.close)
    self.assertIn(server.address.port, _ports())
    self.assertEqual(psutil.Process().children(), before)


if __name__ == "__main__":
  absltest.main()
