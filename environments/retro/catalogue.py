"""The levels of `sonic` and `retro:GAME`, and whether they can be played."""

import importlib.util
from typing import Any, NamedTuple

from opre.core import errors
from opre.core import transfer

SONIC, PREFIX = "sonic", "retro:"

_SONIC_GAMES = (
  "SonicTheHedgehog-Genesis-v0",
  "SonicTheHedgehog2-Genesis-v0",
  "SonicAndKnuckles3-Genesis-v0",
)
# As the contest's organisers chose them.
_SONIC_VALIDATION = (
  "SpringYardZone.Act1",
  "GreenHillZone.Act2",
  "StarLightZone.Act3",
  "ScrapBrainZone.Act1",
  "MetropolisZone.Act3",
  "HillTopZone.Act2",
  "CasinoNightZone.Act2",
  "LavaReefZone.Act1",
  "FlyingBatteryZone.Act2",
  "HydrocityZone.Act1",
  "AngelIslandZone.Act2",
)


class Level(NamedTuple):
  """The arguments of `stable_retro.make`."""

  game: str
  state: str
  scenario: str | None


def levels(source: str) -> dict[str, Level]:
  """Returns the levels of `sonic` or `retro:GAME` by name. It needs no ROM."""
  data = _data()
  games = _SONIC_GAMES if source == SONIC else [source.removeprefix(PREFIX)]
  found: dict[str, Level] = {}
  for game in games:
    if game not in (known := data.list_games()):
      close = errors.unknown("game", game, known).args[0].partition(" Choices")
      raise errors.UserError(f"{close[0]} stable-retro names the games.")
    scenario = "contest" if "contest" in data.list_scenarios(game) else None
    found |= {s: Level(game, s, scenario) for s in data.list_states(game)}
  if not found:
    raise errors.UserError(f"stable-retro has no saved level of {games[0]}.")
  return found


def split(source: str) -> transfer.Split:
  """The contest's test levels are secret, so validation stands in for them."""
  names = tuple(sorted(levels(source)))
  if source != SONIC:
    return transfer.Split(names, names, names)
  train = tuple(name for name in names if name not in _SONIC_VALIDATION)
  return transfer.Split(train, _SONIC_VALIDATION, _SONIC_VALIDATION)


def check_imported(source: str) -> None:
  """Refuses games whose ROM the user has not imported."""
  missing = []
  for game in sorted({level.game for level in levels(source).values()}):
    try:
      _data().get_romfile_path(game)
    except FileNotFoundError:
      missing.append(game)
  if missing:
    raise errors.UserError(
      f"No ROM has been imported for {', '.join(missing)}. If you own them, "
      "run `python -m stable_retro.import FOLDER_OF_YOUR_ROMS`. "
      "--levels=platformer_v2 needs none."
    )


def _data() -> Any:
  if importlib.util.find_spec("stable_retro") is None:
    raise errors.UserError(
      "These levels need the `retro` extra. In a checkout, use `uv run --locked"
      " --extra retro` or `pip install '.[retro]'`."
    )
  import stable_retro

  return stable_retro.data
