site_name: shiftgauge
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from elsewhere.
  navigation_depth: 2
validation:
  anchors: warn
  omitted_files: warn
exclude_docs: "*.py*"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/fence_examples.py]
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_source: false
nav:
  - Start: index.md
  - tutorial.md
  - recipes.md
  - concepts.md
  - Guides:
      - estimate.md
      - metrics.md
      - verdicts.md
      - causes.md
      - audit.md
      - judges.md
      - labelling.md
      - compare.md
      - monitor.md
      - overview.md
      - report.md
      - ci-gate.md
      - speed.md
  - Robust models:
      - advice.md
      - training.md
      - whole-loop.md
      - training-results.md
  - Background:
      - method.md
      - results.md
      - theory.md
  - Applications:
      - seabed.md
      - handwriting.md
  - Reference:
      - inputs.md
      - labels.md
      - models.md
      - shifts.md
      - image-shifts.md
      - measures.md
      - leaflet.md
      - reference.md
      - upgrading.md
      - architecture.md
