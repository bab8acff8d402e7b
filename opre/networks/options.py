"""The options: K policy heads, each an MLP with one hidden layer."""

import sonnet as snt
import tensorflow as tf

from opre.networks import encoders

# Policies start close to uniform.
POLICY_INIT = snt.initializers.TruncatedNormal(stddev=0.01)


class Options(snt.Module):
  """Maps [N, H] to the logits of eta, [K, A, N], in two matrix products."""

  def __init__(
    self, num_options: int, units: int, num_actions: int, name: str = "eta"
  ):
    super().__init__(name=name)
    self._shape = (num_options, units, num_actions)

  @snt.once
  def _initialize(self, inputs: int) -> None:
    k, units, num_actions = self._shape
    hidden = encoders.RELU_INIT([inputs, k * units], tf.float32)
    self.hidden_w = tf.Variable(hidden, name="hidden/w")
    self.hidden_b = tf.Variable(tf.zeros([k * units]), name="hidden/b")
    self.w = tf.Variable(POLICY_INIT(self._shape, tf.float32), name="w")
    self.b = tf.Variable(tf.zeros([k, num_actions]), name="b")

  def __call__(self, x: tf.Tensor) -> tf.Tensor:
    self._initialize(x.shape[1])
    k, units, _ = self._shape
    # A column of ones carries the bias, which saves two passes over the
    # network's largest array.
    x = tf.pad(x, [[0, 0], [0, 1]], constant_values=1.0)
    w = tf.concat([self.hidden_w, self.hidden_b[None]], 0)
    hidden = tf.nn.relu(tf.matmul(w, x, transpose_a=True, transpose_b=True))
    hidden = tf.reshape(hidden, [k, units, -1])
    return tf.matmul(self.w, hidden, transpose_a=True) + self.b[..., None]
