kit_sanitize = get_option('b_sanitize') == 'none' ? '' : '-fsanitize=' + get_option('b_sanitize')
kit_needs = [criterion, frontend_dep, passes_dep, codegen_dep, runtime_dep, libdl]

# Compiling takes most of a test's time. So nothing is inlined, GCC drops the static functions that nothing calls, and
# Clang's checks are calls and traps. The emulator calls kernels through a cast, which -fsanitize=function would report.
quick_args = ['-O0', '-Dalways_inline=unused']
unsanitized_quick_args = quick_args + (cc.get_id() == 'clang' ? [] : ['-ftoplevel-reorder'])
quick_cc_args = unsanitized_quick_args + kit_sanitize.split()
if cc.get_id() == 'clang' and kit_sanitize != ''
  quick_cc_args += [
    '-fno-sanitize=function,vptr',
    '-fsanitize-trap=undefined',
    '-Qunused-arguments',
    '-fsanitize-address-outline-instrumentation',
    '-fsanitize-address-use-after-return=never',
    '-fno-sanitize-address-use-after-scope',
  ]
endif

# The commands of link_build, in tests/compiler/library.h, each with its own precompiled prelude.h.
clang = find_program('clang', required: false)
quick_compilers = {'CC': cc.cmd_array() + quick_cc_args}
quick_compilers += {'CLANG': clang.found() ? [clang.full_path()] + quick_args : quick_compilers['CC']}
kit_args = []
preludes = []
foreach name, compiler : quick_compilers
  command = compiler + ['-std=c11', '-Wall', '-Wextra', '-Wpedantic', '-Werror', '-pipe', '-fPIC', '-DGRADC_LINKED']
  prelude = 'prelude-@0@.h'.format(name.to_lower())
  preludes += custom_target(
    input: 'prelude.h',
    output: prelude + '.gch',
    depfile: prelude + '.d',
    command: [command, '-x', 'c-header', '@INPUT@', '-o', '@OUTPUT@', '-MD', '-MF', '@DEPFILE@'],
  )
  words = command + ['-Winvalid-pch', '-include', meson.current_build_dir() / prelude]
  kit_args += '-DQUICK_@0@="\'@1@\'"'.format(name, '\' \''.join(words))
endforeach

kit_dep = declare_dependency(
  dependencies: [kit_needs, runtime_host_dep],
  link_with: static_library(
    'test-kit',
    files('cases.c', 'families.c', 'generator.c', 'kit.c', 'sample.c', 'stored.c'),
    files('moves/axes.c', 'moves/elementwise.c', 'moves/fit.c', 'moves/forms.c', 'moves/layers.c', 'moves/loops.c'),
    files('moves/order.c', 'moves/views.c', 'moves/writer.c'),
    files('../compiler/fixture.c', '../compiler/library.c', '../compiler/oracle.c', '../compiler/patching.c'),
    files('../driver/kit.c'),
    preludes,
    c_args: [
      '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
      '-DGRADC_FOLDER="@0@"'.format(meson.project_build_root()),
      '-DTEST_CC="@0@"'.format(' '.join(cc.cmd_array())),
      '-DTEST_SANITIZE="@0@"'.format(kit_sanitize),
      '-DTEST_QUICK="@0@"'.format(' '.join(unsanitized_quick_args)),
      '-DRUNTIME_LIBRARY="@0@"'.format(runtime_lib.full_path()),
      kit_args,
    ],
    dependencies: kit_needs,
  ),
)
