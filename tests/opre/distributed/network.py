"""Two machines: network namespaces that are joined only to each other.

    head (eth0) --veth-- wire --veth-- (eth0) worker

Neither has a default route. The wire is this file, run in a third namespace
that has no address. It copies frames late, or drops them, because not every
kernel has `tc netem`.
"""

import collections
import contextlib
import os
import pathlib
import select
import shutil
import socket
import subprocess
import sys
import time

DELAY_SECONDS = 0.02  # Each way.
ADDRESSES = {"head": "10.0.0.1", "worker": "10.0.0.2"}
_UNSHARE = ("unshare", "--user", "--map-root-user", "--net")
_EVERY_PROTOCOL, _SOL_PACKET = 3, 263
_VNET_HEADER = 15  # Frames keep their note of a checksum or a split to be done.


def obstacle():
  """Returns why the namespaces cannot be made here, or None."""
  for program in ("unshare", "nsenter", "ip", "ss"):
    if not shutil.which(program):
      return f"`{program}` is not installed."
  trial = subprocess.run(
    [*_UNSHARE, "ip", "link", "add", "type", "veth"],
    capture_output=True,
    text=True,
  )
  if trial.returncode:
    return f"Network namespaces are not allowed here: {trial.stderr.strip()}"
  return None


def _inside(process):
  target = f"--target={process.pid}"
  return ["nsenter", target, "--user", "--net", "--preserve-credentials"]


class Network:
  """The namespaces, which end with the test."""

  def __init__(self, test):
    self._test, self._machines = test, {}
    self._wire = self._hold(*_UNSHARE, sys.executable, "-IS", __file__)
    for name, address in ADDRESSES.items():
      machine = self._hold(*_inside(self._wire), "unshare", "--net", "cat")
      self._machines[name] = machine
      _ip(
        self._wire,
        f"link add name {name} type veth peer name eth0 netns {machine.pid}",
        f"link set dev {name} up",
      )
      _ip(
        machine,
        f"address add {address}/30 dev eth0",
        "link set dev eth0 up",
        "link set dev lo up",
      )
    self.mend()

  def on(self, machine):
    """Returns the words that run a command there."""
    return _inside(self._machines[machine])

  def machine_of(self, process):
    def namespace(each):
      return os.readlink(f"/proc/{each.pid}/ns/net")

    names = {namespace(each): name for name, each in self._machines.items()}
    return names[namespace(process)]

  def attempts_to_leave(self, machine):
    """Returns how often something there sought a route to any other host."""
    path = pathlib.Path(f"/proc/{self._machines[machine].pid}/net/snmp")
    names, counts = map(str.split, path.read_text().splitlines()[:2])
    return int(counts[names.index("OutNoRoutes")])

  def cut(self):
    _tell(self._wire, b"-")

  def mend(self):
    _tell(self._wire, b"+")

  def _hold(self, *command):
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe)
    self._test.enter_context(process)  # It ends when its input closes.
    _tell(process, b"?")
    return process


def _tell(process, word):
  process.stdin.write(word)
  assert process.stdout.read(1) == word


def _ip(process, *lines):
  command = [*_inside(process), "ip", "-batch", "-"]
  subprocess.run(command, input="\n".join(lines), text=True, check=True)


def _plug(name):
  end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
  end.setsockopt(_SOL_PACKET, _VNET_HEADER, 1)
  end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
  end.bind((name, _EVERY_PROTOCOL))
  return end


def _be_the_wire():
  other_end, word, on_the_way = {}, b"", collections.deque()
  while True:
    wait = max(0, on_the_way[0][0] - time.monotonic()) if on_the_way else None
    for end in select.select([0, *other_end], [], [], wait)[0]:
      if end != 0:
        frame = end.recv(2**17)
        if word == b"+":
          due = time.monotonic() + DELAY_SECONDS
          on_the_way.append((due, other_end[end], frame))
        continue
      if not (word := os.read(0, 1)):
        return
      if word == b"+" and not other_end:
        head, worker = map(_plug, ADDRESSES)
        other_end = {head: worker, worker: head}
      os.write(1, word)
    while on_the_way and on_the_way[0][0] <= time.monotonic():
      _, end, frame = on_the_way.popleft()
      with contextlib.suppress(OSError):  # A full buffer drops it.
        end.send(frame)


if __name__ == "__main__":
  _be_the_wire()
