cuda_emulator_include = include_directories('include')

# Never sanitized: it switches stacks, and itself answers the calls that sanitizers put in .cu files.
cuda_emulator = shared_library(
  'cuda-emulator',
  files(
    'blas.c',
    'block.c',
    'control.c',
    'copy.c',
    'device.c',
    'driver.c',
    'event.c',
    'fault.c',
    'fiber.c',
    'gemm.c',
    'graph.c',
    'hooks.c',
    'launch.c',
    'memory.c',
    'product.c',
    'races.c',
    'stream.c',
  ),
  c_args: '-fno-sanitize=all',
  link_args: ['-fno-sanitize=all', '-Wl,-z,nodelete,--default-symver'],
  include_directories: [root, cuda_emulator_include],
  dependencies: [threads, libdl],
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=2'],
)

# For C that calls the runtime.
cuda_emulator_dep = declare_dependency(link_with: cuda_emulator, include_directories: cuda_emulator_include)

# A target or a test that runs `cuda_compile` takes `env: cuda_environment, depends: cuda_emulator`.
cuda_compile = find_program('./compile')
cuda_environment = {'CUDA_EMULATOR_LIBRARY': cuda_emulator.full_path(), 'CXX': cuda_cxx.full_path()}
cuda_emulator_headers = files(
  'include/cublas_v2.h',
  'include/cuda_runtime.h',
  'include/emulator.h',
  'include/emulator_calls.h',
  'include/emulator_device.cuh',
  'include/emulator_launch.cuh',
  'include/emulator_mma.cuh',
)
