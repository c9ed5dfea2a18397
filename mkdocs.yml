site_name: hypkern
site_description: Fast, accurate hyperbolic geometry for PyTorch, and a recommender built on it
site_dir: build/site
strict: true
exclude_docs: requirements.txt
use_directory_urls: false # so that the site can be read from a folder, with no server

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_", "!^(extra_repr|reset_parameters)$"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - index.md
      - getting-started.md
      - concepts.md
      - install.md
      - accuracy.md
      - performance.md
  - Guide:
      - guide/ops.md
      - guide/catalogue.md
      - guide/layers.md
      - guide/lorentz.md
      - guide/geoopt.md
      - guide/pytorch.md
      - guide/distributed.md
      - guide/backends.md
  - Recipes:
      - recipes/index.md
      - recipes/contrastive.md
      - recipes/transformer.md
      - recipes/output-layer.md
      - recipes/ranking.md
      - recipes/knowledge-graph.md
      - recipes/graph.md
      - recipes/tree.md
  - Recommender:
      - phgr/tutorial.md
      - phgr/data.md
      - phgr/protocol.md
      - phgr/runs.md
      - phgr/serving.md
      - phgr/commands.md
      - phgr/settings.md
      - phgr/model.md
      - phgr/baselines.md
      - phgr/run-format.md
  - Reference:
      - reference/ball.md
      - reference/catalogue.md
      - reference/lorentz.md
      - reference/nn.md
      - reference/optim.md
      - reference/distributed.md
      - reference/phgr.md
  - Results:
      - results/speed.md
      - results/errors.md
      - results/recommender.md
      - results/phgr-speed.md
  - Internals:
      - internals/contributing.md
      - internals/formulas.md
      - internals/dispatch.md
      - internals/cpu.md
      - internals/triton.md
      - internals/cuda.md
      - internals/gpu.md
      - internals/training.md
      - internals/glossary.md
