"""Every setting of a training run. The launchers' presets start from these."""

import dataclasses
from typing import Annotated, Any, Literal

import pydantic

from opre.core import schedules
from opre.core import settings

_Size = Annotated[int, pydantic.Field(ge=1, le=65_536)]
_SizeOrZero = Annotated[int, pydantic.Field(ge=0, le=65_536)]
_Layers = Annotated[tuple[_Size, ...], pydantic.Field(min_length=1)]
_Steps = Annotated[int, pydantic.Field(ge=1, le=10**15)]
_Fraction = Annotated[float, pydantic.Field(ge=0, le=1)]
_Positive = Annotated[float, pydantic.Field(gt=0)]


@settings.frozen
class Network:
  """The sizes and inputs of a network.

  Attributes:
    conv_channels: Of the 1D convolution over a grid of codes; 0 for none.
    torso: The MLP before the LSTM.
    lstm: The LSTM's units.
    options: K.
    option_units: The hidden units of each option.
    hindsight: The MLP over the concealed input.
    hindsight_counts: Whether that MLP reads only the concealed counts (the
      inventory), in a game that has some.
    critic_units: The hidden units of the critic of `baseline_cc`; 0 for none.
    previous_action: Whether the player's last action is an input.
    shares: Whether counts (the inventory) also come as shares of their sum, to
      the torso and straight to the LSTM and the critic.
    episode_codes: The player draws one of so many codes for each episode, as an
      input. A flat agent can commit to a strategy by it. 0 for none.
  """

  conv_channels: _SizeOrZero = 0
  torso: _Layers = (64, 64)
  lstm: _Size = 64
  options: _Size = 3
  option_units: _Size = 32
  hindsight: _Layers = (32,)
  hindsight_counts: bool = False
  critic_units: _SizeOrZero = 64
  previous_action: bool = True
  shares: bool = True
  episode_codes: Annotated[int, pydantic.Field(ge=0, le=256)] = 0


@settings.frozen
class Loss:
  """The returns, and the weight of each term. Every term is a mean over rows.

  Attributes:
    discount: Gamma.
    trace_lambda: V-trace's lambda.
    reward_scale: Multiplies rewards, which are never clipped. With `auto`,
      returns and advantages are normalised by their running sizes instead.
    value: The weight of half the squared error of V.
    entropy: The weight of -H(pi).
    kl_p: The weight of KL(q || p) as it trains p.
    kl_q: The weight of KL(q || p) as it trains q.
    option_entropy: The weight of H_T(q) - H_B(q).
    prediction: The weight of the prediction that `baseline_aux` makes.
    behaviour_gradient: The weight of mu's policy gradient in `opre_mix_pg`.
    behaviour_value: Whether V learns the return of mu, and not that of pi.
  """

  discount: _Fraction = 0.997
  trace_lambda: _Fraction = 0.95
  reward_scale: _Positive | Literal["auto"] = 0.05
  value: schedules.Schedule = 0.5
  entropy: schedules.Schedule = ((18e6, 0.0002), (20e6, 0.0005))
  kl_p: schedules.Schedule = ((18e6, 0.01), (20e6, 0.2))
  kl_q: schedules.Schedule = 0.0
  option_entropy: schedules.Schedule = ((18e6, 0.0002), (20e6, 0.003))
  prediction: schedules.Schedule = 0.1
  behaviour_gradient: Annotated[float, pydantic.Field(ge=0)] = 1.0
  behaviour_value: bool = False


@settings.frozen
class Learner:
  """The batch and the optimiser.

  Attributes:
    unroll_length: T.
    batch_size: B.
    optimiser: `adam`, or `soap`, which is Adam in the eigenbasis of each
      matrix's gradients.
    learning_rate: Adam's step size.
    momentum: Adam's beta 1. With policy lag, 0.9 makes training collapse again
      and again.
    cooldown: The last share of a population's `num_steps`, over which that step
      size falls to 0, so that no member ends in a passing slump.
    max_gradient_norm: Gradients are clipped to this global norm.
    queue_size: The batches that a member's queue holds, and the updates between
      the weights that it publishes. Both add to policy lag.
    xla: Whether XLA compiles the loss and the optimiser's step.
  """

  unroll_length: _Size = 32
  batch_size: _Size = 96
  optimiser: Literal["adam", "soap"] = "adam"
  learning_rate: schedules.Schedule = 1e-3
  momentum: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.0
  cooldown: _Fraction = 0.25
  max_gradient_norm: _Positive = 1.0
  queue_size: _Size = 1
  xla: bool = True


@settings.frozen
class Acting:
  """How actors play.

  Attributes:
    batches: Each member has `batches * batch_size` seats in each actor.
    hold_option: Whether to act by one option, `argmax(log p + g)` with Gumbel
      noise g drawn once an episode, and not by the paper's mixture mu.
    past_share: In self-play, the share of opposing seats given to the
      population's own snapshots, drawn from the later half of them.
    past_after: The steps that a member needs before its snapshots are seated.
    past_random_option: Whether such a snapshot plays each episode by one of its
      options, drawn uniformly, and does not follow p.
    one_opponent: Whether a game's frozen seats all go to one player, with one
      option or code, as they do when a player is scored.
    opponent_weights: How often each of `opponents` is drawn; evenly if empty.
    pseudo_rewards: For each member in turn, what one unit of each of the game's
      statistics adds to the reward it learns from. Scores never include it.
  """

  batches: _Size = 3
  hold_option: bool = True
  past_share: _Fraction = 0.0
  past_after: Annotated[int, pydantic.Field(ge=0)] = 0
  past_random_option: bool = False
  opponent_weights: tuple[Annotated[float, pydantic.Field(ge=0)], ...] = ()
  pseudo_rewards: tuple[dict[str, float], ...] = ()
  one_opponent: bool = False


@settings.frozen
class Discovery:
  """The `discovery` recipe. The other recipes read none of this.

  Attributes:
    discount: Gamma while the options are discovered.
    learning_rate: The step size then.
    entropy: The weight of their entropy then.
    kl_p: The weight of KL(q || p) then, which trains p.
    partner_share: Afterwards, the share that the discovered options get of the
      opposing seats that past snapshots leave.
    quirk_share: The share of their episodes that have each of two quirks.
    full_rate_updates: After so many updates of the second stage, the step size
      falls as one over the square root of their number.
    tolerance: Discovery ends once its measures rise by less than this share.
    max_share: Or once it has taken this share of `num_steps`.
  """

  discount: _Fraction = 0.9
  learning_rate: _Positive = 0.006
  entropy: Annotated[float, pydantic.Field(ge=0)] = 0.002
  kl_p: Annotated[float, pydantic.Field(ge=0)] = 0.2
  partner_share: _Fraction = 0.8
  quirk_share: _Fraction = 0.0
  full_rate_updates: _Steps = 2000
  tolerance: _Fraction = 0.05
  max_share: Annotated[float, pydantic.Field(gt=0, le=0.5)] = 0.3


@settings.frozen
class Equilibrium:
  """The `equilibrium` recipe. The other recipes read none of this.

  It divides these weights, and `Loss.entropy`, by the square root of the moves
  that a player makes in an episode.

  Attributes:
    anchor: The weight of KL(pi || the anchor's mu). The anchor is a running
      average of the network's weights.
    window: The share of the updates so far that this average spans.
    barrier: The weight of the mean of -log pi over the legal actions.
    hindsight: The weight of KL(pi || mu), for an agent whose pi reads q.
  """

  anchor: Annotated[float, pydantic.Field(ge=0)] = 0.03
  window: _Fraction = 0.4
  barrier: Annotated[float, pydantic.Field(ge=0)] = 0.002
  hindsight: Annotated[float, pydantic.Field(ge=0)] = 0.5


@settings.frozen
class Evaluation:
  """How each snapshot is scored during training.

  Attributes:
    opponents: Who it plays. Their episodes never reach a learner.
    episodes: How many it plays; 0 for no evaluation.
    hold_option: As `Acting.hold_option`, whenever a snapshot is scored.
  """

  opponents: str = "validation"
  episodes: Annotated[int, pydantic.Field(ge=0, le=1_000_000)] = 240
  hold_option: bool = False


@settings.frozen
class Saving:
  """How often each member writes to the run folder.

  Attributes:
    snapshot_steps: Steps between snapshots, which are all kept.
    checkpoint_seconds: Time between checkpoints, of which the last is kept.
    metrics_seconds: Time between lines of metrics.
  """

  snapshot_steps: _Steps = 2_000_000
  checkpoint_seconds: _Positive = 30.0
  metrics_seconds: _Positive = 5.0


@settings.frozen
class Run:
  """A training run.

  Attributes:
    agent: One of the agent table, or `package.module:name`.
    game: A built-in game, or `package.module:name`.
    rules: The game's settings, which users type as `game.NAME`.
    preset: The preset that these settings started from.
    recipe: `discovery` first has the options discover distinct strategies, and
      then trains the agent against those too. `equilibrium` holds self-play
      near its own past, so that it settles. `plain` does neither.
    init: The players whose weights the members start from, if any.
    population_size: The number of members.
    opponents: `self`, or the frozen players that every member trains against.
    num_steps: The steps that each member learns from.
    num_actors: The number of actors.
    seed: Every random stream is derived from it.
    launch: The back end.
  """

  agent: str = "opre"
  game: str = "rws"
  rules: dict[str, Any] = dataclasses.field(default_factory=dict)
  preset: str = "laptop"
  recipe: Literal["plain", "discovery", "equilibrium"] = "plain"
  init: str = ""
  population_size: Annotated[int, pydantic.Field(ge=1, le=256)] = 2
  opponents: str = "self"
  num_steps: _Steps = 40_000_000
  num_actors: Annotated[int, pydantic.Field(ge=1, le=4096)] = 1
  seed: Annotated[int, pydantic.Field(ge=0, lt=2**63)] = 0
  launch: Literal["local", "inline", "ray"] = "local"
  network: Network = Network()
  loss: Loss = Loss()
  learner: Learner = Learner()
  acting: Acting = Acting()
  discovery: Discovery = Discovery()
  equilibrium: Equilibrium = Equilibrium()
  evaluation: Evaluation = Evaluation()
  saving: Saving = Saving()
