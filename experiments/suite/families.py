"""The families of the suite, and its two sides."""

import enum

# What each family does, in the order of a scorecard.
FAMILIES = {
  "collectors": "gather one resource, and never react",
  "scouts": "look for what is missing, and collect what beats it",
  "feinters": "take some of one resource, and switch to what beats its counter",
  "hunters": "take a little of one resource, and tag as soon as they can",
  "hiders": "take one resource, and keep out of sight",
  "self_play": "learned by playing themselves, as agents of four kinds",
}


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
