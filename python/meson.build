# The package holds the compiler and its runtime library as a build folder does, so $GRADC can name either.
install_subdir(
  'gradc',
  strip_directory: true,
  exclude_directories: ['__pycache__', 'torch/__pycache__', 'torch/ops/__pycache__'],
  install_dir: package,
  install_tag: 'python-runtime',
)

# One that is not installed is a thin archive, which holds only the paths of its objects.
static_library(
  'gradc-runtime',
  link_whole: runtime_lib,
  install: true,
  install_dir: package / 'native/runtime',
  install_tag: 'python-runtime',
)
