"""Independent seeds, derived from one seed and the name of their use."""

import hashlib


def derive(seed: int, *use: str | int) -> int:
  """Returns a 63-bit seed, for example `derive(seed, "actor", 3)`."""
  digest = hashlib.sha256(repr([str(part) for part in (seed, *use)]).encode())
  return int.from_bytes(digest.digest()[:8], "big") >> 1
