"""The recurrent core: Sonnet's LSTM, reset where an episode begins."""

import sonnet as snt
import tensorflow as tf

State = tuple[tf.Tensor, tf.Tensor]  # The hidden and cell values, [B, H].


class Core(snt.LSTM):
  """An LSTM that unrolls across episode boundaries."""

  def __init__(self, size: int, name: str = "core"):
    super().__init__(size, name=name)

  def unroll(
    self, inputs: tf.Tensor, first: tf.Tensor, state: State
  ) -> tuple[tf.Tensor, State]:
    """Runs over time.

    Args:
      inputs: [T, B, features].
      first: bool [T, B]. The state is zeroed before these rows.
      state: Before row 0.

    Returns:
      The outputs [T, B, H] and the final state.
    """
    self._initialize(inputs[0])
    outputs, cells = tf.scan(self._step, (inputs, first), tuple(state))
    return outputs, (outputs[-1], cells[-1])

  def _step(self, state: State, row: tuple[tf.Tensor, tf.Tensor]) -> State:
    inputs, first = row
    kept = (tf.where(first[:, None], 0.0, part) for part in state)
    return tuple(self(inputs, snt.LSTMState(*kept))[1])
