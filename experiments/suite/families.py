"""The families of the suite, and its two sides."""

import enum

# In the order of a scorecard.
FAMILIES = (
  "collectors",
  "scouts",
  "feinters",
  "hunters",
  "hiders",
  "self_play",
)


class Side(enum.StrEnum):
  """The suite is for final scores, and its twins for choosing anything."""

  SUITE = "suite"
  TWINS = "twins"

  def family(self, name: str) -> str:
    """Returns the name of a family's shipped set."""
    return f"{self}/{name}"

  def response(self, name: str) -> str:
    """Returns the name of the shipped player that was trained on a family."""
    return f"responses/{self}/{name}"
