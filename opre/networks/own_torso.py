"""The network around a Sonnet module of the user's that reads observations."""

from collections.abc import Mapping

import sonnet as snt
import tensorflow as tf

from opre.core import architecture as architecture_lib
from opre.core import errors
from opre.networks import network

_PROBE = 2  # Rows: more than one, so that a lost batch axis shows.


class Network(network.Network):
  """Gives `torso` the game's arrays as they are, in place of their encodings.

  The previous action and the episode's code, which are the player's own, join
  its output on the way to the LSTM.
  """

  def __init__(
    self, architecture: architecture_lib.Architecture, torso: snt.Module
  ):
    """Builds `torso` unless it has been called before, and does not copy it."""
    super().__init__(architecture)
    if not isinstance(torso, snt.Module) or not callable(torso):
      raise errors.UserError(
        "The torso must be an instance of a snt.Module that can be called, "
        f"not {torso!r:.60}. snt.Sequential makes one from functions."
      )
    self.torso = torso
    self._has_modes = True
    self._check()

  def named_variables(self) -> dict[str, tf.Variable]:
    """Includes the torso's untrained ones, such as a batch norm's averages."""
    own = self._torso_variables()
    theirs = {x.ref() for x in own}
    named = network.by_name(
      x for x in self.trainable_variables if x.ref() not in theirs
    )
    # A full name depends on where the module was made, so it is left out.
    for i, x in enumerate(own):
      named[f"own_torso/{i}/{x.name.split('/')[-1].removesuffix(':0')}"] = x
    return named

  def _perceive(
    self, rows: Mapping[architecture_lib.Input, tf.Tensor]
  ) -> tf.Tensor:
    observed = self.architecture.observed
    x = self._call_torso({item.name: rows[item] for item in observed})
    x = tf.cast(tf.reshape(x, [rows[observed[0]].shape[0], -1]), tf.float32)
    drawn = [self._encoder(i)(y) for i, y in rows.items() if i not in observed]
    return tf.concat([x, *drawn], 1)

  def _call_torso(self, observation: network.Tensors) -> tf.Tensor:
    mode = {"is_training": self.is_training} if self._has_modes else {}
    return self.torso(observation, **mode)

  def _first_call(self, observation: network.Tensors) -> tf.Tensor:
    """Tries whether it takes `is_training`, since Sonnet hides signatures."""
    try:
      return self._call_torso(observation)
    except (TypeError, ValueError) as error:
      if "is_training" not in str(error):
        raise
    self._has_modes = False
    return self._call_torso(observation)

  def _torso_variables(self) -> tuple[tf.Variable, ...]:
    # Sonnet's own property refuses a module that has none.
    return tf.Module.variables.fget(self.torso)

  def _check(self) -> None:
    """Refuses a torso that cannot be run, trained or saved whole."""
    observation = {
      name: tf.zeros([_PROBE, *x.shape], x.dtype)
      for name, x in self.architecture.spec.observation.items()
    }
    given = ", ".join(
      f"{name!r}: {x.dtype.name} [{', '.join(map(str, ['N', *x.shape[1:]]))}]"
      for name, x in observation.items()
    )
    try:
      with tf.GradientTape() as tape:
        features = self._first_call(observation)
    except Exception as error:
      raise errors.UserError(
        "The torso cannot read the observation, a dictionary of tensors "
        f"{{{given}}}: {type(error).__name__}: {error}"
      ) from error
    if not tf.is_tensor(features) or features.shape[:1] != [_PROBE]:
      got = getattr(features, "shape", f"a {type(features).__name__}")
      raise errors.UserError(
        f"The torso must return one tensor [N, features], but for N = {_PROBE} "
        f"it returned {got}."
      )
    held = {x.ref() for x in self._torso_variables()}
    for x in tape.watched_variables():
      if x.ref() not in held:
        raise errors.UserError(
          f"The torso uses {x.name}, which would be neither trained nor saved. "
          "Make its module once and keep it in an attribute of the torso, not "
          "in a function."
        )
    for x in self._torso_variables():
      if x.trainable and x.dtype != tf.float32:
        raise errors.UserError(
          f"The torso's {x.name} is {x.dtype.name}; only float32 is trained."
        )
