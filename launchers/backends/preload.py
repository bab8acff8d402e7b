"""Imported once by the fork server, so that its children share the memory.

Nothing here may run a TensorFlow op or start a thread.
"""

from opre.agents import evaluator  # noqa: F401
from opre.agents import member  # noqa: F401
from opre.agents import population_actor  # noqa: F401
from opre.agents import reverb_queue  # noqa: F401
