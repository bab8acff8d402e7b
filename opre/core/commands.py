"""The commands of `opre`, and what each is for."""

COMMANDS = {
  "population": "train a population",
  "holdout": "train a set of pure-strategy opponents",
  "evaluate": "score one player against opponents",
  "scorecard": "score one player against every family of the suite",
  "tournament": "payoffs, Nash and diversity, from players or a table",
  "sweep": "try settings over seeds, ranked on validation",
  "psro": "grow a population by best responses; exploitability",
  "reproduce": "run the paper's experiments and judge its claims",
  "analyse": "option profiles, and p(z) through an episode",
  "report": "one HTML page from run folders",
  "play": "play by keyboard, or record a GIF",
  "transfer": "the second system: learn fast on unseen levels",
  "benchmark": "measure speed beside the peers",
  "poker": "exact scores in Kuhn and Leduc poker, beside NFSP",
}
