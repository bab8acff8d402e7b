"""Every setting of `transfer`. The defaults are its `laptop` preset."""

from typing import Annotated, Literal

import pydantic

from opre.core import settings

_Size = Annotated[int, pydantic.Field(ge=1, le=65_536)]
_Steps = Annotated[int, pydantic.Field(ge=1, le=10**12)]
_Fraction = Annotated[float, pydantic.Field(ge=0, le=1)]
_Positive = Annotated[float, pydantic.Field(gt=0)]
_Weight = Annotated[float, pydantic.Field(ge=0)]


@settings.frozen
class Network:
  """The torso of every agent, and of the small router.

  Attributes:
    frame_size: The height and width of the observation.
    convolutions: The channels, width and stride of each.
    units: Of the layer after them.
  """

  frame_size: Annotated[int, pydantic.Field(ge=16, le=256)] = 32
  convolutions: tuple[tuple[_Size, _Size, _Size], ...] = (
    (16, 4, 4),
    (32, 3, 2),
  )
  units: _Size = 128


@settings.frozen
class Phase:
  """One kind of training.

  Attributes:
    steps: Over all its games.
    games: That run at once; rounded up so that each level has as many.
    unroll_length: The steps of each game in one of PPO's batches.
    minibatches: In each of PPO's epochs.
    learning_rate: Adam's step size, for PPO and OPRE.
    entropy: The weight of their entropy bonus.
    shaped: Whether only a new best return in the episode is rewarded, so that
      going back costs nothing. Scores are never shaped.
    patience: An agent gives an episode up after so many steps without a new
      best return, and it scores what it has then. With 0 it never does.
  """

  steps: _Steps
  games: Annotated[int, pydantic.Field(ge=1, le=4096)]
  unroll_length: _Size
  minibatches: _Size
  learning_rate: _Weight
  entropy: _Weight
  shaped: bool
  patience: Annotated[int, pydantic.Field(ge=0)]


@settings.frozen
class Ppo:
  """Proximal policy optimisation.

  OPRE and its control have the same lambda, and the same number of updates.

  Attributes:
    trace_lambda: Of the generalised advantage.
    epochs: Over each batch.
    clip: How far the ratio may move before its gradient stops.
    value: The weight of half the squared error of V.
    curiosity: In the method `curiosity`, the weight of the bonus.
  """

  trace_lambda: _Fraction = 0.95
  epochs: _Size = 3
  clip: _Positive = 0.2
  value: _Weight = 0.5
  curiosity: _Weight = 0.05


@settings.frozen
class Rainbow:
  """Rainbow.

  Attributes:
    joint_steps: Of its joint training, in place of `joint.steps`.
    discount: Its gamma, in place of the run's.
    n_step: The rewards in a return.
    atoms: Of the distribution of returns.
    support: The highest of them, in scaled rewards.
    below: How far they reach below 0, as a share of that.
    learning_rate: Adam's step size.
    buffer: The transitions that are kept.
    alpha: The exponent of priorities.
    beta: That of the importance weights.
    batch_size: Transitions in an update.
    update_period: Steps between updates.
    target_period: Steps between copies to the target network.
    warm_up: Steps before the first update.
    epsilon: The chance of a random action, in the methods that have one.
  """

  joint_steps: _Steps = 200_000
  discount: _Fraction = 0.97
  n_step: Annotated[int, pydantic.Field(ge=1, le=100)] = 10
  atoms: Annotated[int, pydantic.Field(ge=2, le=1000)] = 28
  support: _Positive = 22.0
  below: _Weight = 0.1
  learning_rate: _Weight = 1e-3
  buffer: Annotated[int, pydantic.Field(ge=1, le=10**8)] = 100_000
  alpha: _Fraction = 0.5
  beta: _Fraction = 0.4
  batch_size: _Size = 32
  update_period: _Steps = 16
  target_period: _Steps = 128
  warm_up: _Steps = 200
  epsilon: _Fraction = 0.05


@settings.frozen
class Opre:
  """OPRE with the zone concealed, and its flat control.

  Attributes:
    options: K.
    lstm: The LSTM's units.
    convolutions: In place of those of `Network`, if there are any.
    centred: Whether pixels run from -1 to 1, as PPO's do, and not from 0.
    scale_free: Whether returns and advantages are normalised.
    unroll_length: The steps that a gradient and a trace reach back.
    passes: Over each batch of PPO's size, in as many updates as PPO makes in
      all its epochs. With 0 there is one update whenever unrolls end.
    value: The weight of half the squared error of V.
    kl_p: The weight of KL(q || p), which trains p.
    option_entropy: The weight of H_T(q) - H_B(q).
  """

  options: _Size = 8
  lstm: _Size = 128
  convolutions: tuple[tuple[_Size, _Size, _Size], ...] = ()
  centred: bool = True
  scale_free: bool = True
  unroll_length: _Size = 32
  passes: Annotated[int, pydantic.Field(ge=0, le=100)] = 1
  value: _Weight = 1.0
  kl_p: _Weight = 0.2
  option_entropy: _Weight = 0.01


@settings.frozen
class Router:
  """The classifier of zones, which learns by SGD with Nesterov's momentum.

  Attributes:
    network: `small` is the torso in `Network`.
    frames: Observations from each training level.
    epochs: Over them.
    batch_size: Observations in an update.
    learning_rate: The step size.
    votes: The steps of a new level that vote. They come out of its budget.
  """

  network: Literal["small", "resnet50"] = "small"
  frames: _Size = 800
  epochs: _Size = 8
  batch_size: _Size = 64
  learning_rate: _Weight = 0.02
  votes: _Size = 200


@settings.frozen
class Run:
  """A run of the second system.

  Attributes:
    levels: `platformer_v2`, `platformer`, `sonic`, `retro:GAME` or
      `package.module:name`.
    preset: The preset that these settings started from.
    seed: Every random stream is derived from it.
    scored: The levels that the last stage scores. Tune on `validation`.
    max_levels: Keeps only so many levels of each set; 0 keeps all.
    max_steps: An episode is cut off after so many.
    discount: Gamma, for all but Rainbow.
    reward_scale: Multiplies the rewards that are learned from.
    max_gradient_norm: Gradients are clipped to this global norm.
    joint: Training on all the training levels.
    checkpoints: The evenly spaced joint agents that selection chooses from.
    select_steps: Of fine-tuning on each validation level, for each of those.
    expert_steps: Of fine-tuning for each zone's expert.
    tuning: Fine-tuning. Its `steps` are the budget on each test level.
    seconds: The time allowed on each test level.
  """

  levels: str = "platformer_v2"
  preset: str = "laptop"
  seed: Annotated[int, pydantic.Field(ge=0, lt=2**63)] = 0
  scored: Literal["test", "validation"] = "test"
  max_levels: Annotated[int, pydantic.Field(ge=0)] = 0
  max_steps: Annotated[int, pydantic.Field(ge=1, le=10**6)] = 4500
  discount: _Fraction = 0.99
  reward_scale: _Positive = 0.01
  max_gradient_norm: _Positive = 0.5
  joint: Phase = Phase(
    steps=2_000_000,
    games=94,
    unroll_length=64,
    minibatches=8,
    learning_rate=1e-3,
    entropy=0.01,
    shaped=False,
    patience=100,
  )
  checkpoints: Annotated[int, pydantic.Field(ge=1, le=100)] = 2
  select_steps: _Steps = 8_000
  expert_steps: _Steps = 20_000
  tuning: Phase = Phase(
    steps=20_000,
    games=8,
    unroll_length=128,
    minibatches=4,
    learning_rate=3e-4,
    entropy=0.001,
    shaped=True,
    patience=100,
  )
  seconds: _Positive = 12 * 3600.0
  network: Network = Network()
  ppo: Ppo = Ppo()
  rainbow: Rainbow = Rainbow()
  opre: Opre = Opre()
  router: Router = Router()
