site_name: shiftgauge
# The site works from disk and fetches nothing. A repo_url would make it ask that host for statistics.
theme:
  name: material
  font: false
  palette: {primary: custom, accent: custom}
  icon: {logo: material/gauge}
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
extra:
  generator: false
  polyfills: [theme/iframe-worker.js]
extra_css: [theme/manual.css]
extra_javascript: [theme/tables.js]
validation:
  anchors: warn
  omitted_files: warn
exclude_docs: "*.py*"
hooks: [docs/theme/generated.py]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - offline
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+|\.(?!\d)|&[lg]t;'
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/theme/fence_examples.py]
            filters: ["!^_", "!^model_config$"]
            heading_level: 3
            line_length: 2000 # The page wraps signatures, which is quicker than a formatter.
            members_order: source
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - Start: index.md
  - tutorial.md
  - concepts.md
  - recipes.md
  - results.md
  - Sign off a model:
      - estimate.md
      - metrics.md
      - regression.md
      - multilabel.md
      - answers.md
      - verdicts.md
      - causes.md
      - compare.md
      - report.md
      - ci-gate.md
  - Watch it:
      - monitor.md
      - overview.md
  - Audit it:
      - audit.md
      - labelling.md
      - judges.md
  - Improve it:
      - advice.md
      - training.md
  - Reference:
      - commands.md
      - reference.md
      - inputs.md
      - labels.md
      - models.md
      - speed.md
      - shifts.md
      - measures.md
      - leaflet.md
      - method.md
      - theory.md
      - seabed.md
      - handwriting.md
      - upgrading.md
      - architecture.md
