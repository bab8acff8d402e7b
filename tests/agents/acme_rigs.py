"""A small Acme agent with a torso of its own, for this and other processes."""

import acme
from acme.tf import savers
from acme.utils import loggers
import sonnet as snt
import tensorflow as tf

from opre import environments
from opre.agents import acme_agent
from tests.agents import tiny


class Torso(snt.Module):
  """Has sparse gradients, a scalar, a frozen weight and running averages."""

  def __init__(self, units=4):
    super().__init__(name="critic")  # The name of one of the network's own.
    self.embed = snt.Embed(16, 2)
    self.linear = snt.Linear(units, with_bias=False)
    self.norm = snt.BatchNorm(True, True, decay_rate=0.5, eps=0.1)
    self.gain = tf.Variable(1.0, name="gain")
    self.frozen = tf.Variable(tf.random.normal([units]), False, name="frozen")

  def __call__(self, observation, is_training):
    cells = snt.flatten(self.embed(tf.cast(observation["view"], tf.int32)))
    x = self.norm(self.linear(cells), is_training)
    return self.gain * tf.tanh(x + self.frozen)


def environment(seed=0):
  return environments.single_seat_env("rws", seed=seed, max_steps=7)


def agent(seat, torso=None, counter=None, logger=None, **changes):
  """Returns an agent that makes an update every 10 rows."""
  sizes = {"batch_size": 2, **changes.pop("learner", {})}
  run = tiny.run(learner=sizes, **changes)
  return acme_agent.Agent(seat, run, counter, logger, torso)


def checkpointer(directory, **objects):
  return savers.Checkpointer(objects, directory=str(directory), add_uid=False)


def loop(seat, actor, episodes):
  acme.EnvironmentLoop(seat, actor, logger=loggers.NoOpLogger()).run(episodes)


def play(seat, actor, steps, timestep=None):
  """Returns the actions and the last time step, from which it can go on."""
  actions = []
  for _ in range(steps):
    if timestep is None or timestep.last():
      actor.observe_first(timestep := seat.reset())
    actions.append(int(actor.select_action(timestep.observation)))
    actor.observe(actions[-1], timestep := seat.step(actions[-1]))
    actor.update()
  return actions, timestep


def resumable(seat, seed):
  """Returns an agent with every kind of state that there is to save."""
  return agent(
    seat,
    Torso(),
    seed=seed,
    network={"episode_codes": 3},
    loss={"reward_scale": "auto"},
    learner={"optimiser": "soap"},
    acting={"hold_option": True},
  )
