"""Calls ports of a test's machine with no secret, and prints what came back."""

import json
import socket
import sys

import grpc

_HTTP2 = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"  # Reverb answers this.


def _greet(host, port):
  try:
    with socket.create_connection((host, port)) as link:
      link.sendall(_HTTP2)
      return "answered" if link.recv(1) else "dropped"
  except ConnectionRefusedError:
    return "closed"
  except ConnectionResetError:
    return "dropped"


def _ask_ray(host):
  options = [("grpc.enable_http_proxy", 0)]
  with grpc.insecure_channel(f"{host}:6379", options) as channel:
    call = channel.unary_unary("/ray.rpc.NodeInfoGcsService/GetAllNodeInfo")
    return call.future(b"").code().name


if __name__ == "__main__":
  host, *ports = sys.argv[1:]
  answers = [_greet(host, int(port)) for port in ports]
  print(json.dumps([*answers, _ask_ray(host)]))
