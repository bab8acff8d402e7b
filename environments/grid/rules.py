"""The rules of the built-in games, as data."""

import enum
from typing import Annotated, Any, Literal

import numpy as np
import pydantic

from opre.core import settings
from opre.environments.grid import maps

# Rises when the same settings come to mean another game.
VERSION = 1

RESOURCES = ("rock", "paper", "scissors")

# What is counted for each player over an episode. `scouted` is the paper's
# measure (section 5.6): the steps after which an opponent was in view.
STATISTICS = (
  *RESOURCES,
  "most_collected",
  "confrontations",
  "victories",
  "tags",
  "scouted",
)


class Action(enum.IntEnum):
  WAIT = 0
  FORWARD = 1
  BACKWARD = 2
  STEP_LEFT = 3
  STEP_RIGHT = 4
  TURN_LEFT = 5
  TURN_RIGHT = 6
  TAG = 7


class Cell(enum.IntEnum):
  """The codes in a view. Another player's facing is relative to the viewer."""

  FLOOR = 0
  WALL = 1
  ROCK = 2
  PAPER = 3
  SCISSORS = 4
  FACING_SAME = 5
  FACING_RIGHT = 6
  FACING_OPPOSITE = 7
  FACING_LEFT = 8
  FROZEN = 9


# The (row, column) of one step forward, by facing: north, east, south, west.
HEADINGS = ((-1, 0), (0, 1), (1, 0), (0, -1))


def _lower(value: Any) -> Any:
  return value.lower() if isinstance(value, str) else value


def _shaped(shape: tuple[int, ...], wanted: str) -> pydantic.BeforeValidator:
  def check(value: Any) -> Any:
    array = np.array(value, dtype=object)
    if array.shape != shape:
      raise ValueError(f"give {wanted}")
    return array.tolist()

  return pydantic.BeforeValidator(check)


_AnyCase = pydantic.BeforeValidator(_lower)
_Reach = Annotated[int, pydantic.Field(ge=0, le=32)]
_Steps = Annotated[int, pydantic.Field(ge=0, le=1_000_000)]
_Count = Annotated[int, pydantic.Field(ge=0, le=1_000)]
_Payoff = Annotated[float, pydantic.Field(ge=-1e6, le=1e6)]
_Row = tuple[_Payoff, _Payoff, _Payoff]
_Matrix = Annotated[
  tuple[_Row, _Row, _Row], _shaped((3, 3), "3 rows of 3 numbers")
]
_Inventory = Annotated[
  tuple[_Count, _Count, _Count], _shaped((3,), "3 counts, such as [1, 1, 1]")
]


@settings.frozen
class Rules:
  """Every rule of a game. The defaults are Running With Scissors.

  Attributes:
    map: The floor as text; see `maps`.
    num_players: P.
    scattered_sites: Further resource sites, on floor cells drawn each episode.
    regrow_probability: The chance each step that an empty site is refilled.
    initial_inventory: Rock, paper and scissors at the start and after a hit.
    payoff: M. A hit pays each side `own / |own| @ M @ other / |other|`.
    norm: The norm of the inventories in that formula.
    hit_ends_episode: If not, inventories reset and the loser is moved away.
    freeze_steps: The steps for which such a loser is frozen.
    max_steps: The most steps in an episode.
    cut_off: Whether reaching `max_steps` has discount 1 and not 0.
    view_ahead: The rows that a player sees in front of its own.
    view_behind: The rows behind.
    view_left: The columns to the left of its own.
    view_right: The columns to the right.
    tag_ahead: The length of each lane of the tag area.
    tag_side: The number of lanes on each side of the central one.
    tag_shape: In a `box` every lane starts one cell ahead. In a `beam` a lane
      ends one cell sooner for each lane out, and side lanes start level.
    tag_cooldown: The steps after a tag in which tagging does nothing.
  """

  map: Annotated[str, pydantic.BeforeValidator(maps.normalised)] = (
    maps.RWS.strip()
  )
  num_players: Annotated[int, pydantic.Field(ge=1, le=16)] = 2
  scattered_sites: Annotated[int, pydantic.Field(ge=0, le=10_000)] = 0
  regrow_probability: Annotated[float, pydantic.Field(ge=0, le=1)] = 0.0
  initial_inventory: _Inventory = (1, 1, 1)
  payoff: _Matrix = (
    (0.0, -100.0, 100.0),
    (100.0, 0.0, -100.0),
    (-100.0, 100.0, 0.0),
  )
  norm: Annotated[Literal["l1", "l2"], _AnyCase] = "l1"
  hit_ends_episode: bool = True
  freeze_steps: _Steps = 50
  max_steps: Annotated[int, pydantic.Field(ge=1, le=1_000_000)] = 500
  cut_off: bool = False
  view_ahead: _Reach = 3
  view_behind: _Reach = 0
  view_left: _Reach = 1
  view_right: _Reach = 2
  tag_ahead: Annotated[int, pydantic.Field(ge=1, le=32)] = 3
  tag_side: _Reach = 1
  tag_shape: Annotated[Literal["box", "beam"], _AnyCase] = "box"
  tag_cooldown: _Steps = 0

  def __post_init__(self) -> None:
    floor, starts = self.map.count(maps.FLOOR), self.map.count(maps.START)
    if self.scattered_sites > floor:
      raise ValueError(
        f"game.map has {floor} '.' cells, too few for game.scattered_sites="
        f"{self.scattered_sites}. Enlarge the map or scatter fewer sites"
      )
    room = starts or floor - self.scattered_sites
    if room < self.num_players:
      kind = "'@' cells" if starts else "'.' cells without a resource"
      raise ValueError(
        f"game.map is too small: game.num_players={self.num_players} needs as"
        f" many {kind}, and it has {room}. Add some, or seat fewer players"
      )

  @property
  def view_shape(self) -> tuple[int, int]:
    return (
      self.view_ahead + 1 + self.view_behind,
      self.view_left + 1 + self.view_right,
    )

  def view_area(self, facing: int) -> list[tuple[int, int]]:
    """Returns the (row, column) from a player to each cell of its view."""
    return [
      _offset(facing, ahead, right)
      for ahead in range(self.view_ahead, -self.view_behind - 1, -1)
      for right in range(-self.view_left, self.view_right + 1)
    ]

  def tag_area(self, facing: int) -> list[tuple[int, int]]:
    """Returns the (row, column) from a player to each cell that it tags."""
    area = []
    for right in range(-self.tag_side, self.tag_side + 1):
      lane = range(1, self.tag_ahead + 1)
      if self.tag_shape == "beam" and right:
        lane = range(self.tag_ahead - abs(right) + 1)
      area += [_offset(facing, ahead, right) for ahead in lane]
    return area


def _offset(facing: int, ahead: int, right: int) -> tuple[int, int]:
  row, column = HEADINGS[facing]
  return ahead * row + right * column, ahead * column - right * row


GAMES = {
  "rws": Rules(),
  "rws_lab2d": Rules(
    map=maps.RWS_LAB2D,
    payoff=((0, -1, 1), (1, 0, -1), (-1, 1, 0)),
    max_steps=1000,
    view_behind=1,
    view_left=2,
    tag_shape="beam",
    tag_cooldown=10,
  ),
  "arena": Rules(
    map=maps.ARENA,
    num_players=5,
    scattered_sites=72,
    regrow_probability=0.005,
    hit_ends_episode=False,
    max_steps=1000,
    cut_off=True,
  ),
}
