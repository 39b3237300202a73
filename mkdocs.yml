site_name: relcf
strict: true
theme: readthedocs
markdown_extensions: [pymdownx.superfences, tables, {toc: {permalink: true}}]
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
hooks: [scripts/docs_hook.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            show_signature_annotations: true
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - Guides:
      - audit.md
      - blinding.md
      - renaming.md
      - training.md
      - your-own-corpus.md
      - publishing.md
      - python.md
  - Methods: [covered.md, supported.md, pspc.md, language-models.md, relation-schemas.md, baselines.md]
  - Measurements: [results.md, speed.md]
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/recipe.md
      - datasets.md
      - formats.md
      - models.md
      - scoring.md
      - metric.md
      - report.md
  - changelog.md
  - Development: [contributing.md, architecture.md]
