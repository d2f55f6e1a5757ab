site_name: BuildWorld
hooks: [manual/hooks.py]
exclude_docs: "*.py"
use_directory_urls: false
validation:
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_if_no_docstring: true
            show_source: false
            show_signature_annotations: true
            merge_init_into_class: true
            filters: ["!^_"]

nav:
  - Getting started: index.md
  - Bring your own agent: agents.md
  - Worlds:
      - The grid: buildworld.md
      - The table: stacking.md
      - Showing and telling: teaching-worlds.md
      - Contact physics: mujoco.md
      - The maze: maze.md
  - Baselines and results:
      - ABIG: abig.md
      - ABIG's studies: abig-studies.md
      - abig-plus: abig-plus.md
      - The goal-conditioned learner: gcrl.md
      - Teachers and learners: teaching.md
      - Explorers: explore.md
      - Speed: speed.md
  - Guides:
      - Interfaces: interfaces.md
      - Comparing: compare.md
      - Intervals: intervals.md
      - Training with your own library: training.md
      - Sweeps and reports: studies.md
      - Reading a protocol: protocol.md
      - Trajectories: trajectories.md
      - Playing: play.md
      - A study with people: people.md
      - Add a task or a world: extending.md
  - About:
      - API reference: reference.md
      - Architecture: architecture.md
      - Development: development.md
      - Citing: citing.md
