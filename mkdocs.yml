site_name: agent-arena
site_dir: build/site
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # it would come from the network
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.snippets:
      check_paths: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., kernels]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            members_order: source
            preload_modules: [arena_kernels]
nav:
  - index.md
  - Guides:
      - research.md
      - class-competition.md
      - kaggle.md
      - llm.md
      - plugins.md
  - Contests:
      - tournaments.md
      - agents.md
      - programs.md
      - teams.md
      - isolation.md
      - cluster.md
  - Results:
      - results.md
      - report.md
      - statistics.md
      - exploitability.md
  - Games:
      - games.md
      - holdem.md
      - lost-cities.md
      - outside.md
  - Research:
      - studies.md
      - training.md
      - deep-cfr.md
      - nfsp.md
      - mmd.md
      - kit.md
  - Tutorials:
      - tutorial-game.md
      - tutorial-compiled.md
      - tutorial-trainer.md
      - tutorial-neural.md
      - tutorial-psro.md
  - Reference:
      - hand-ins.md
      - models.md
      - details.md
      - api.md
      - benchmarks.md
      - compatibility.md
      - Changelog: changelog.md
      - architecture.md
