site_name: opre
site_description: An independent implementation of OPtions as REsponses.
copyright: Apache-2.0. This is neither DeepMind's work nor endorsed by it.
strict: true
use_directory_urls: false  # So that the built site also reads from a folder.

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme's own would load from another host.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    primary: blue grey
extra:
  generator: false
extra_css: [style.css]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list

nav:
  - Tutorial: index.md
  - Installing: installing.md
  - Python interface: python.md
  - Training:
      - Running: running.md
      - Settings: settings.md
      - Discovery: discovery.md
      - Equilibrium: equilibrium.md
      - Agents: agents.md
      - Sweeps: sweep.md
      - PSRO: psro.md
      - Scaling: scaling.md
      - Reuse of results: reuse.md
  - Evaluating:
      - Players and scores: players.md
      - The scorecard: scorecard.md
      - Tournaments: tournament.md
      - Options: analyse.md
      - Reports: report.md
      - Playing and recording: play.md
  - Games:
      - Running With Scissors: rws.md
      - Arena: arena.md
      - Lab2D's rules: rws_lab2d.md
      - Rules as settings: rules.md
      - Your own games: own_games.md
      - Standard games: standard_games.md
      - Other frameworks: adapters.md
      - Acme: acme.md
  - Results:
      - On rws: results.md
      - On arena: results_arena.md
      - The ablations: results_ablations.md
      - With no departures: results_no_departures.md
      - With discovery: results_discovery.md
      - Reproducing the paper: reproduce.md
      - Performance: performance.md
  - Unseen levels:
      - Transfer: transfer.md
      - Its results: transfer_results.md
      - The platformer: platformer.md
  - API reference:
      - Calls and results: api/calls.md
      - Games and players: api/games.md
      - Agents and settings: api/agents.md
      - Networks and losses: api/method.md
      - Analysis: api/analysis.md
  - Developing: developing.md
