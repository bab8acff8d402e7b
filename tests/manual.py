"""Reads the examples in the manual, so that tests run what users read."""

import pathlib
import re

ROOT = pathlib.Path(__file__).resolve().parents[1]


def blocks(page, language="python"):
  text = (ROOT / page).read_text()
  return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)
