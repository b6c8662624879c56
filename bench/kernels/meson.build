# Built on request, for the widest vectors of the machine that builds it.
kernels_target = ['-DGRADC_TARGET=GRADC_TARGET_PORTABLE']
if host_machine.cpu_family() == 'aarch64'
  kernels_target = ['-DGRADC_TARGET=GRADC_TARGET_NEON']
elif host_machine.cpu_family() == 'x86_64' and cc.get_define('__AVX512DQ__', args: '-march=native') != ''
  kernels_target = ['-DGRADC_TARGET=GRADC_TARGET_AVX512', '-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mfma']
elif host_machine.cpu_family() == 'x86_64' and cc.get_define('__AVX2__', args: '-march=native') != ''
  kernels_target = ['-DGRADC_TARGET=GRADC_TARGET_AVX2', '-mavx2', '-mfma']
endif

foreach bits : ['32', '64']
  executable(
    'kernels_f' + bits,
    'kernels.c',
    '../../codegen/method.c',
    '../../passes/target/cpu/method_conv.c',
    '../../passes/target/cpu/method_product.c',
    '../../passes/target/cpu/method_winograd.c',
    '../../runtime/cpu/axes.c',
    '../../runtime/cpu/conv.c',
    '../../runtime/cpu/depthwise.c',
    '../../runtime/cpu/epilogue.c',
    '../../runtime/cpu/lines.c',
    '../../runtime/cpu/narrow.c',
    '../../runtime/cpu/patches.c',
    '../../runtime/cpu/product.c',
    '../../runtime/cpu/winograd.c',
    '../../runtime/cpu/pool.c',
    c_args: kernels_target + ['-DFITTING', '-DGRADC_BITS=' + bits],
    include_directories: root,
    dependencies: [libm, threads],
    build_by_default: false,
  )
endforeach
