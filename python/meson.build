# The package holds the compiler and its runtime library as a build folder does, so $GRADC can name either.
install_subdir(
  'gradc',
  strip_directory: true,
  exclude_directories: ['__pycache__', 'torch/__pycache__', 'torch/ops/__pycache__'],
  install_dir: package,
  install_tag: 'python-runtime',
)

custom_target(
  input: runtime_lib,
  output: 'libgradc-runtime.a',
  command: ['cp', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: package / 'native/runtime',
  install_tag: 'python-runtime',
)
