cpu_runtime_sources = files(
  'axes.c',
  'backend.c',
  'conv.c',
  'depthwise.c',
  'epilogue.c',
  'lines.c',
  'narrow.c',
  'patches.c',
  'pool.c',
  'product.c',
  'winograd.c',
)

cpu_runtime_headers = files(
  'atomics.h',
  'axes.h',
  'backend.h',
  'conv.h',
  'conv.vec.h',
  'decode.vec.h',
  'depthwise.h',
  'depthwise.vec.h',
  'dots.vec.h',
  'encodings.vec.h',
  'epilogue.h',
  'faint.h',
  'float_mode.h',
  'intrinsics.h',
  'kernels.h',
  'launch.h',
  'lines.h',
  'methods.h',
  'math.vec.h',
  'multiply.vec.h',
  'narrow.h',
  'narrow.vec.h',
  'pack.vec.h',
  'pairs.vec.h',
  'patches.h',
  'polynomials.vec.h',
  'pool.h',
  'processors.h',
  'product.h',
  'product.vec.h',
  'random.vec.h',
  'simd.vec.h',
  'small.vec.h',
  'target.h',
  'threads.h',
  'tiles.h',
  'transpose.vec.h',
  'winograd.h',
  'winograd.vec.h',
)

# Each instruction set that generated code can use on this kind of processor, with its flags.
instruction_sets = {'portable': ['-DGRADC_NO_INTRINSICS']}
if host_machine.cpu_family() == 'x86_64'
  # Below -O2, GCC emits vzeroupper only with this flag. Without it the kernels take five times as long on Intel.
  avx2_args = ['-mavx2', '-mfma'] + (cc.get_id() == 'gcc' ? ['-fexpensive-optimizations'] : [])
  instruction_sets += {'avx2': avx2_args, 'avx512': avx2_args + ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw']}
elif host_machine.cpu_family() == 'aarch64' and host_machine.endian() == 'little'
  instruction_sets += {'neon': []}
endif

kernels_source = files('library.c')
kernel_libraries = []
foreach isa, isa_args : instruction_sets
  foreach bits : ['32', '64']
    kernel_libraries += static_library(
      'kernels-@0@-f@1@'.format(isa, bits),
      kernels_source,
      c_args: [
        '-DGRADC_PREFIX=gradc_@0@_f@1@'.format(isa, bits),
        '-DGRADC_TARGET=GRADC_TARGET_' + isa.to_upper(),
        '-DGRADC_BITS=' + bits,
        isa_args,
        runtime_args,
      ],
      include_directories: root,
      override_options: runtime_options,
      pic: true,
    )
  endforeach
endforeach
