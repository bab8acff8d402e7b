"""Carries a loopback port to other machines, for those who hold its secret.

    client -> Tunnel -> (TLS 1.3, over the network) -> Gate -> 127.0.0.1:port

Each end shows the certificate in `secret.make()`, proves that it has the key,
and trusts no other. This file is also the gate's program, so it imports only
the standard library.
"""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
import tempfile
import threading

_Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]

SILENT_SECONDS = 30  # A link that is down for longer counts as broken.
_CHUNK_BYTES = 2**20
# Reverb hands a raw pointer to a client at 127.0.0.1 that has the server's own
# process id, as one on another machine may.
_SOURCE = "127.0.0.2"


class Gate:
  """The server's end: a process, so that it never waits for this one's GIL.

  Attributes:
    port: Where it listens.
  """

  def __init__(self, host: str, inner_port: int, secret: bytes):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, 0), family=family) as listener:
      self.port: int = listener.getsockname()[1]
      fd = listener.fileno()
      self._process = subprocess.Popen(
        [sys.executable, "-IS", __file__, str(fd), str(inner_port)],
        stdin=subprocess.PIPE,  # It ends when this closes, as at our death.
        pass_fds=[fd],
      )
    assert self._process.stdin
    self._process.stdin.write(secret.hex().encode() + b"\n")
    self._process.stdin.flush()

  @property
  def has_ended(self) -> bool:
    return self._process.poll() is not None

  def close(self) -> None:
    self._process.kill()
    self._process.communicate()


class Tunnel:
  """A client's end: a thread, which lasts as long as this process.

  Attributes:
    path: A Unix socket that leads to the port behind the gate. No folder holds
      it, so no other user can borrow the secret through it.
    failure: Why the latest connection to the gate broke, if it did.
  """

  def __init__(self, host: str, port: int, secret: bytes):
    self._host, self._port = host, port
    self._context = _context(ssl.PROTOCOL_TLS_CLIENT, secret)
    self.failure: OSError | None = None
    listener = socket.socket(socket.AF_UNIX)
    with tempfile.TemporaryDirectory() as folder:
      # A socket's path holds 107 bytes, and the folder's may be longer.
      handle = os.open(folder, os.O_PATH)
      path = f"/proc/self/fd/{handle}/socket"
      listener.bind(path)
      self.path = f"/proc/self/fd/{os.open(path, os.O_PATH)}"
      os.close(handle)
    listener.listen()
    serving = self._serve(listener)
    threading.Thread(target=asyncio.run, args=[serving], daemon=True).start()

  async def _serve(self, listener: socket.socket) -> None:
    server = await asyncio.start_unix_server(
      self._carry, sock=listener, limit=_CHUNK_BYTES
    )
    await server.serve_forever()

  async def _carry(
    self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
  ) -> None:
    try:
      async with asyncio.timeout(SILENT_SECONDS):
        far = await asyncio.open_connection(
          self._host, self._port, ssl=self._context, limit=_CHUNK_BYTES
        )
      self.failure = None
      await _join((reader, writer), far)
    except OSError as error:
      self.failure = error
    finally:
      writer.close()


def _context(protocol: ssl._SSLMethod, secret: bytes) -> ssl.SSLContext:
  context = ssl.SSLContext(protocol)
  context.minimum_version = ssl.TLSVersion.TLSv1_3
  context.check_hostname = False  # Only one certificate is trusted.
  context.verify_mode = ssl.CERT_REQUIRED
  # `ssl` reads keys only from files. This one is in memory.
  with open(os.memfd_create("secret"), "wb", buffering=0) as file:
    file.write(secret)
    path = f"/proc/self/fd/{file.fileno()}"
    context.load_cert_chain(path)
    context.load_verify_locations(path)
  return context


async def _join(near: _Stream, far: _Stream) -> None:
  """Copies both ways until either end closes, or the link to `far` breaks."""
  copies = [
    asyncio.create_task(_copy(near[0], far[1])),
    asyncio.create_task(_copy(far[0], near[1])),
  ]
  try:
    if link := far[1].get_extra_info("socket"):
      tcp = socket.IPPROTO_TCP
      link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
      link.setsockopt(tcp, socket.TCP_KEEPIDLE, 5)
      link.setsockopt(tcp, socket.TCP_KEEPINTVL, 5)
      link.setsockopt(tcp, socket.TCP_USER_TIMEOUT, 1000 * SILENT_SECONDS)
    await next(asyncio.as_completed(copies))
  finally:
    for copy in copies:
      copy.cancel()
    near[1].close()
    far[1].close()
    await asyncio.gather(*copies, return_exceptions=True)


async def _copy(
  reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
  while data := await reader.read(_CHUNK_BYTES):
    writer.write(data)
    await writer.drain()


async def _keep_gate(listener: socket.socket, inner_port: int) -> None:
  secret = bytes.fromhex(sys.stdin.readline())

  async def admit(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter
  ) -> None:
    try:
      near = await asyncio.open_connection(
        "127.0.0.1", inner_port, local_addr=(_SOURCE, 0), limit=_CHUNK_BYTES
      )
      await _join(near, (reader, writer))
    except OSError:
      writer.close()  # The tunnel's end reports it.

  await asyncio.start_server(
    admit,
    sock=listener,
    ssl=_context(ssl.PROTOCOL_TLS_SERVER, secret),
    ssl_handshake_timeout=SILENT_SECONDS,
    limit=_CHUNK_BYTES,
  )
  await asyncio.to_thread(sys.stdin.read)
  os._exit(0)


if __name__ == "__main__":
  asyncio.run(
    _keep_gate(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
  )
