"""Names the zone of a level from its frames."""

from collections.abc import Callable
import functools

import numpy as np
import sonnet as snt
import tensorflow as tf

from opre.agents import graphs
from opre.agents.transfer import optimised
from opre.core import game
from opre.core import seeding
from opre.core import transfer
from opre.core import transfer_config
from opre.networks import pixels as networks

_SGD = functools.partial(
  snt.optimizers.Momentum, momentum=0.9, use_nesterov=True
)
_MAX_NORM = 5.0


class Router:
  """A classifier, and its vote over frames."""

  def __init__(
    self, spec: game.GameSpec, run: transfer_config.Run, num_zones: int
  ):
    self._run, self._num_zones = run, num_zones
    tf.random.set_seed(seeding.derive(run.seed, "router") % 2**31)
    self._network = networks.Classifier(run, num_zones)
    shape = spec.observation[transfer.PIXELS].shape
    self._network(tf.zeros([2, *shape], tf.uint8), is_training=True)
    self._model = optimised.Model(lambda: [self._network], _SGD, _MAX_NORM)
    self.weights, self.load = self._model.weights, self._model.restore
    self._update = graphs.FastFunction(self._descend)
    self._logits = graphs.FastFunction(
      lambda x: self._network(x, is_training=False)
    )

  def fit(
    self, pixels: np.ndarray, zones: np.ndarray, on_epoch: Callable[[], None]
  ) -> None:
    """Learns from pixels [N, H, W, C], at a rate that falls to nothing."""
    router = self._run.router
    rng = np.random.default_rng(seeding.derive(self._run.seed, "frames"))
    size = min(router.batch_size, len(zones))
    for epoch in range(router.epochs):
      rate = router.learning_rate * (1 - epoch / router.epochs)
      self._model.learning_rate.assign(rate)
      order = rng.permutation(len(zones))[: len(zones) // size * size]
      for rows in order.reshape(-1, size):
        loss = self._update(pixels[rows], zones[rows].astype(np.int32))
      optimised.check_finite(loss)
      on_epoch()

  def votes(self, pixels: np.ndarray) -> np.ndarray:
    """Returns how many of the frames name each zone."""
    size = self._run.router.batch_size
    parts = np.split(pixels, range(size, len(pixels), size))
    named = [self._logits(part).numpy().argmax(axis=1) for part in parts]
    return np.bincount(np.concatenate(named), minlength=self._num_zones)

  def _descend(self, pixels: tf.Tensor, zones: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
      logits = self._network(pixels, is_training=True)
      loss = tf.reduce_mean(
        tf.nn.sparse_softmax_cross_entropy_with_logits(zones, logits)
      )
    self._model.minimise(tape, loss)
    return loss
