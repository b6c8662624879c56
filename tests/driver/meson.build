driver_suites = ['borrowing', 'budgets', 'command_line', 'disk', 'fitting', 'golden', 'interface', 'programs', 'report', 'scale', 'training']

driver_test_sources = []
foreach suite : driver_suites
  driver_test_sources += files('test_' + suite + '.c')
endforeach

# Only the portable kernels, since other suites cover the rest and these then build quickly.
foreach name : ['line', 'net']
  driver_test_sources += custom_target(
    input: 'models' / name + '.gdl',
    output: [name + '.c', name + '.h'],
    command: [gradc, '@INPUT@', '-o', '@OUTPUT0@', '--isa', 'portable', '-Werror'],
  )
endforeach

driver_tests = executable(
  'test-driver',
  driver_test_sources,
  c_args: '-DGRADC_LINKED',
  override_options: ['optimization=1'],
  dependencies: [kit_dep, driver_dep],
)

foreach suite : driver_suites
  test('driver-' + suite, driver_tests, args: ['--filter', suite + '/*'], suite: 'driver', timeout: 600)
endforeach

# A program of its own, since it uses the toy model's kit, whose names clash with the compiler's kit.
cache_tests = executable(
  'test-cache',
  'test_cache.c',
  c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  dependencies: [model_kit_dep, driver_dep],
)
test('driver-cache', cache_tests, suite: 'driver', timeout: 120)
