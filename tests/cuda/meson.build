cuda_cxx = find_program('g++', 'c++', 'clang++', required: false)
if not cuda_cxx.found()
  message('There is no C++ compiler, so the tests of CUDA code are skipped')
  subdir_done()
endif

subdir('emulator')
subdir('faults')
subdir('products')

# Code that one compiler sanitized needs that compiler's libraries.
cuda_prebuilt_folder = meson.current_build_dir() / 'prebuilt'
cuda_prebuilt = custom_target(
  output: 'prebuilt.stamp',
  command: [find_program('prebuild'), cuda_prebuilt_folder, quick_cc_args],
  capture: true,
  env: cuda_environment + (cc.get_id() == 'clang' ? {'CXX': 'clang++'} : {}),
  depends: cuda_emulator,
  depend_files: runtime_sources + runtime_headers + cuda_runtime_sources + cuda_runtime_headers + cuda_emulator_headers + files('emulator/compile'),
)

cuda_kit_dep = declare_dependency(
  dependencies: [kit_dep, cuda_emulator_dep],
  sources: cuda_prebuilt,
  link_with: static_library(
    'test-cuda-kit',
    'kit.c',
    c_args: [
      '-DEMULATOR_LIBRARY="@0@"'.format(cuda_emulator.full_path()),
      '-DPREBUILT_FOLDER="@0@"'.format(cuda_prebuilt_folder),
    ],
    include_directories: [root, cuda_emulator_include],
    dependencies: criterion,
  ),
)

emulator_tests = executable(
  'test-emulator',
  files('test_emulator.c', 'test_emulator_controls.c'),
  c_args: ['-DPROGRAMS_FOLDER="@0@"'.format(fault_folder)],
  dependencies: [kit_dep, cuda_emulator_dep],
)
test('cuda-emulator', emulator_tests, env: cuda_environment, depends: fault_programs, suite: 'cuda', timeout: 300)

# These are compiled only so that the compiler and clang-tidy see them as C. Generated files carry their own copies.
static_library(
  'cuda-runtime',
  files(
    '../../runtime/cuda/backend.c',
    '../../runtime/cuda/context.c',
    '../../runtime/cuda/conv.c',
    '../../runtime/cuda/conv_winograd.c',
    '../../runtime/cuda/driver.c',
    '../../runtime/cuda/gemm_blas.c',
    '../../runtime/cuda/gemm_kernels.c',
    '../../runtime/cuda/graphs.c',
    '../../runtime/cuda/product.c',
    '../../runtime/cuda/queue.c',
    '../../runtime/cuda/run.c',
    '../../runtime/cuda/transfer.c',
  ),
  c_args: '-fno-sanitize=all',
  include_directories: [root, cuda_emulator_include],
  override_options: ['optimization=0'],
)

# See linked.h.
cuda_linked = {
  'net': ['../driver/models/net.gdl', []],
  'line': ['../driver/models/line.gdl', '--device-pointers'],
  'tape': ['models/time_first.gdl', ['--budget', 'min', '--host-budget', '1MiB', '--entries', 'grad']],
}
cuda_test_sources = files('../runtime/model/team.c')
foreach name, how : cuda_linked
  generated = custom_target(
    input: how[0],
    output: [name + '.cu', name + '.h'],
    command: [gradc, '@INPUT@', '-o', '@OUTPUT0@', how[1], '-Werror'],
  )
  cuda_test_sources += generated[1]
  cuda_test_sources += custom_target(
    input: generated[0],
    output: name + '.o',
    command: [cuda_compile, quick_args, kit_sanitize.split(), '-fno-exceptions', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    env: cuda_environment,
    depend_files: cuda_emulator_headers + files('emulator/compile'),
  )
endforeach
cuda_test_sources += custom_target(
  input: '../driver/models/net.gdl',
  output: ['cpu.c', 'cpu.h'],
  command: [gradc, '@INPUT@', '-o', '@OUTPUT0@', '--isa', 'portable', '-Werror'],
)

cuda_suites = ['chains', 'commands', 'failures', 'interface', 'models', 'planted', 'ranks', 'resident', 'toolkit', 'transfers']
foreach suite : cuda_suites
  cuda_test_sources += files('test_' + suite + '.c')
endforeach

cuda_tests = executable(
  'test-cuda',
  cuda_test_sources,
  c_args: '-DGRADC_LINKED',
  override_options: ['optimization=1'],
  dependencies: [cuda_kit_dep, driver_dep],
)

foreach suite : cuda_suites
  test('cuda-' + suite, cuda_tests, args: ['--filter', suite + '/*'], env: cuda_environment, suite: 'cuda', timeout: 1200)
endforeach
