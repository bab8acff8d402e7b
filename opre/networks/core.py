"""The recurrent core: Sonnet's LSTM, reset where an episode begins."""

import sonnet as snt
import tensorflow as tf

from opre.networks.cpu import custom_op
from opre.networks.cpu import lstm

State = tuple[tf.Tensor, tf.Tensor]  # The hidden and cell values, [B, H].


class Core(snt.LSTM):
  """An LSTM that unrolls across episode boundaries."""

  def __init__(self, size: int, name: str = "core"):
    super().__init__(size, name=name)

  def unroll(
    self, inputs: tf.Tensor, first: tf.Tensor, state: State, fused: bool = False
  ) -> tuple[tf.Tensor, State]:
    """Runs over time.

    Args:
      inputs: [T, B, features].
      first: bool [T, B]. The state is zeroed before these rows.
      state: Before row 0.
      fused: Loop in numba, which on a CPU is several times faster. No gradient
        then flows back from the final cell.

    Returns:
      The outputs [T, B, H] and the final state.
    """
    self._initialize(inputs[0])
    if not fused:
      outputs, cells = tf.scan(self._step, (inputs, first), tuple(state))
      return outputs, (outputs[-1], cells[-1])
    w = tf.concat([self.input_to_hidden, self.hidden_to_hidden], 0)
    shape = [*first.shape, self._hidden_size]
    outputs, cells, _, _ = custom_op.call(
      lstm, [inputs, w, self.b, *state, first], shape, saved=3
    )
    return outputs, (outputs[-1], tf.ensure_shape(cells, shape)[-1])

  def _step(self, state: State, row: tuple[tf.Tensor, tf.Tensor]) -> State:
    inputs, first = row
    kept = (tf.where(first[:, None], 0.0, part) for part in state)
    return tuple(self(inputs, snt.LSTMState(*kept))[1])
