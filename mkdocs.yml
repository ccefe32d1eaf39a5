site_name: Lanewise
site_dir: build/docs
# So that the site can be read from the disk, with no server.
use_directory_urls: false
hooks: [tools/home_page.py]

theme:
  name: mkdocs
  highlightjs: true
  hljs_languages: [cmake]

nav:
  - Home: index.md
  - tutorial.md
  - Guide:
      - fuse.md
      - formulas.md
      - reductions.md
      - pytorch.md
      - compile.md
      - autograd.md
      - optim.md
      - ops.md
      - running.md
      - streams.md
      - fuser.md
      - deploying.md
      - cpp.md
  - Back ends:
      - backends.md
      - cuda.md
      - ascend.md
  - reference.md
  - benchmarks.md
  - CHANGELOG.md
  - Internals:
      - architecture.md
      - launcher.md
      - contributing.md

# Under --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
