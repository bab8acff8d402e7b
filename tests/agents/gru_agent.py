"""An agent for the hint game that is one forward pass, with a GRU's state."""

import sonnet as snt
import tensorflow as tf

from opre.agents import table
from opre.core import game
from opre.core import outputs
from opre.networks import network


class Gru(network.Network):
  def __init__(self, architecture):
    super().__init__(architecture)
    self.gru = snt.GRU(16)
    self.head = snt.Linear(1 + architecture.spec.num_actions)

  def initial_state(self, num_seats):
    return self.gru.initial_state(num_seats)

  def __call__(self, unroll):
    def step(state, row):
      hint, first = row
      return self.gru(hint, tf.where(first[:, None], 0.0, state))[1]

    hints = tf.one_hot(unroll.observation["hint"], 4)
    memory = tf.scan(
      step, (hints, unroll.step_type == game.FIRST), unroll.state
    )
    x = tf.transpose(self.head(memory), [2, 0, 1])
    return outputs.Outputs(x[None, 1:], None, None, x[:1], state=memory[-1])


AGENT = table.Agent(network=Gru)
