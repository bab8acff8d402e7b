"""The feed-forward networks of `transfer`. All read uint8 [N, H, W, C]."""

import math

import sonnet as snt
import tensorflow as tf

from opre.core import architecture
from opre.core import transfer_config
from opre.networks import encoders
from opre.networks import options

SCALE, SHIFT = architecture.Images(centred=True).scaling


def scaled(pixels: tf.Tensor) -> tf.Tensor:
  """Centres grey levels on 0."""
  return tf.cast(pixels, tf.float32) * SCALE + SHIFT


class Torso(snt.Module):
  """Convolutions and one layer: [N, H, W, C] to [N, units]."""

  def __init__(self, sizes: transfer_config.Network, name: str = "torso"):
    super().__init__(name=name)
    self._layers = [
      snt.Conv2D(*layer, w_init=encoders.RELU_INIT, name=f"conv_{i}")
      for i, layer in enumerate(sizes.convolutions)
    ]
    self._last = snt.Linear(sizes.units, w_init=encoders.RELU_INIT)

  def __call__(self, pixels: tf.Tensor) -> tf.Tensor:
    x = scaled(pixels)
    for layer in self._layers:
      x = tf.nn.relu(layer(x))
    return tf.nn.relu(self._last(snt.flatten(x)))


class ActorCritic(snt.Module):
  """Returns a policy's logits [N, A] and V [N]."""

  def __init__(self, sizes: transfer_config.Network, num_actions: int):
    super().__init__(name="actor_critic")
    self._torso = Torso(sizes)
    self._policy = snt.Linear(
      num_actions, w_init=options.POLICY_INIT, name="policy"
    )
    self._value = snt.Linear(1, name="value")

  def __call__(self, pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    x = self._torso(pixels)
    return self._policy(x), self._value(x)[:, 0]


class Curiosity(snt.Module):
  """The intrinsic curiosity module of Pathak et al. (2017)."""

  def __init__(self, sizes: transfer_config.Network, num_actions: int):
    super().__init__(name="curiosity")
    self._num_actions = num_actions
    self._torso = Torso(sizes)
    self._inverse = snt.nets.MLP([sizes.units, num_actions], name="inverse")
    self._forward = snt.nets.MLP([sizes.units] * 2, name="forward")

  def __call__(
    self, pixels: tf.Tensor, action: tf.Tensor, next_pixels: tf.Tensor
  ) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the errors [N] of guessing the action, and the next features.

    Only the first trains the features, so they describe what actions change.
    """
    before, after = self._torso(pixels), self._torso(next_pixels)
    inverse = tf.nn.sparse_softmax_cross_entropy_with_logits(
      action, self._inverse(tf.concat([before, after], 1))
    )
    taken = tf.one_hot(action, self._num_actions)
    guess = self._forward(tf.concat([tf.stop_gradient(before), taken], 1))
    gap = guess - tf.stop_gradient(after)
    return inverse, 0.5 * tf.reduce_mean(tf.square(gap), 1)


class NoisyLinear(snt.Module):
  """A linear layer with factorised Gaussian noise (Fortunato et al., 2018)."""

  def __init__(self, inputs: int, outputs: int, name: str):
    super().__init__(name=name)
    self._mean = snt.Linear(outputs, name="mean")
    sigma = snt.initializers.Constant(0.5 / math.sqrt(inputs))
    self._sigma = snt.Linear(outputs, w_init=sigma, b_init=sigma, name="sigma")

  def __call__(
    self, x: tf.Tensor, seed: tf.Tensor, apart: bool = False
  ) -> tf.Tensor:
    """`seed`, int [2], fixes the noise. Rows share it, unless `apart`."""
    mean, inputs = self._mean(x), x.shape[1]
    shape = [x.shape[0] if apart else 1, inputs + mean.shape[1]]
    noise = tf.random.stateless_normal(shape, seed)
    noise = tf.sign(noise) * tf.sqrt(tf.abs(noise))
    return mean + self._sigma(x * noise[:, :inputs]) * noise[:, inputs:]


class Distributional(snt.Module):
  """Rainbow's noisy, duelling head: logits [N, A, atoms] of each return."""

  def __init__(
    self, sizes: transfer_config.Network, num_actions: int, atoms: int
  ):
    super().__init__(name="distributional")
    self._shape = (-1, num_actions, atoms)
    self._torso = Torso(sizes)
    self._hidden = NoisyLinear(sizes.units, sizes.units, "hidden")
    self._value = NoisyLinear(sizes.units, atoms, "value")
    self._advantage = NoisyLinear(sizes.units, num_actions * atoms, "advantage")

  def __call__(
    self, pixels: tf.Tensor, seed: tf.Tensor, apart: bool = False
  ) -> tf.Tensor:
    x = tf.nn.relu(self._hidden(self._torso(pixels), seed, apart))
    advantage = self._advantage(x, seed + [0, 1], apart)
    advantage = tf.reshape(advantage, self._shape)
    advantage -= tf.reduce_mean(advantage, 1, keepdims=True)
    return self._value(x, seed + [0, 2], apart)[:, None] + advantage


class Classifier(snt.Module):
  """Returns the logits [N, zones] of the router."""

  def __init__(self, run: transfer_config.Run, num_zones: int):
    super().__init__(name="classifier")
    self._is_small = run.router.network == "small"
    if self._is_small:
      self._layers = snt.Sequential([Torso(run.network), snt.Linear(num_zones)])
    else:
      self._layers = snt.nets.ResNet50(num_zones)

  def __call__(self, pixels: tf.Tensor, is_training: bool) -> tf.Tensor:
    if self._is_small:
      return self._layers(pixels)
    return self._layers(scaled(pixels), is_training=is_training)
