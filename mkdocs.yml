site_name: cobblers
use_directory_urls: false
strict: true
validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

# MkDocs's own theme, which brings its fonts and scripts with it.
theme:
  name: readthedocs
  highlightjs: false  # it comes from another host
  navigation_depth: 2
extra_css: [theme/style.css, theme/code.css]
hooks: [docs/theme/hooks.py]
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: examples/*.py.md
watch: [README.md, CHANGELOG.md, examples, src]

markdown_extensions:
  - pymdownx.arithmatex: { generic: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search: { separator: '[\s\-.(),=]+' }
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            extensions: [docs/theme/reference.py]
            # The four named methods are for the ensembles that hold an estimator.
            filters: ["!^_", "!^(adopt|encode|resolve|trainer)$"]
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 80
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - start/first-model.md
      - start/scikit-learn.md
      - start/choosing.md
      - examples/index.md
  - From a file to a model:
      - command/command.md
      - command/search.md
      - command/files.md
      - command/features.md
      - command/decisions.md
      - command/report.md
      - command/blending.md
  - Fit in Python:
      - estimators/trees.md
      - estimators/bagging.md
      - estimators/boosting.md
      - estimators/gradient-boosting.md
      - estimators/learners.md
      - estimators/combining.md
      - estimators/unsupervised.md
      - estimators/dask.md
  - Understand a model:
      - estimators/diagnostics.md
      - estimators/explanations.md
  - Deploy a model:
      - deploying/serving.md
      - deploying/model-file.md
      - deploying/export.md
  - API reference:
      - All names: api/README.md
      - api/trees.md
      - api/bagging.md
      - api/boosting.md
      - api/learners.md
      - api/combining.md
      - api/tables.md
      - api/diagnostics.md
      - api/storage.md
      - api/distributed.md
  - Look up:
      - benchmarks.md
      - reference/limits.md
      - reference/departures.md
      - reference/mathematics.md
      - reference/model-format.md
      - architecture.md
      - changelog.md
