"""The recurrent core: Sonnet's LSTM, reset where an episode begins."""

from collections.abc import Callable

import sonnet as snt
import tensorflow as tf

from opre.networks import recurrence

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
      fused: Loop in NumPy, which on a CPU is several times faster. No gradient
        then flows back from the final cell.

    Returns:
      The outputs [T, B, H] and the final state.
    """
    self._initialize(inputs[0])
    if not fused:
      outputs, cells = tf.scan(self._step, (inputs, first), tuple(state))
      return outputs, (outputs[-1], cells[-1])
    rows = tf.reshape(inputs, [-1, inputs.shape[-1]])
    projected = tf.nn.bias_add(tf.matmul(rows, self.input_to_hidden), self.b)
    projected = tf.reshape(projected, [*first.shape, -1])
    w_h = tf.convert_to_tensor(self.hidden_to_hidden)
    outputs, cell = _fused(first, projected, w_h, *state)
    return outputs, (outputs[-1], cell)

  def _step(self, state: State, row: tuple[tf.Tensor, tf.Tensor]) -> State:
    inputs, first = row
    kept = (tf.where(first[:, None], 0.0, part) for part in state)
    return tuple(self(inputs, snt.LSTMState(*kept))[1])


def _fused(first: tf.Tensor, *arguments: tf.Tensor) -> State:
  @tf.custom_gradient
  def unroll(
    projected: tf.Tensor, w_h: tf.Tensor, hidden: tf.Tensor, cell: tf.Tensor
  ) -> tuple[State, Callable[..., list[tf.Tensor]]]:
    given = [w_h, first, hidden, cell]
    saved = tf.numpy_function(
      recurrence.forward, [projected, *given], [tf.float32] * 3, stateful=False
    )

    def gradient(d_outputs: tf.Tensor, _: tf.Tensor) -> list[tf.Tensor]:
      results = tf.numpy_function(
        recurrence.backward,
        [d_outputs, *given, *saved],
        [tf.float32] * 4,
        stateful=False,
      )
      return [
        tf.ensure_shape(result, argument.shape)
        for result, argument in zip(results, arguments, strict=True)
      ]

    outputs = tf.ensure_shape(saved[0], [*first.shape, w_h.shape[0]])
    return (outputs, tf.ensure_shape(saved[1][-1], cell.shape)), gradient

  return unroll(*arguments)
