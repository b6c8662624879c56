ir_suites = [
  'cases', 'culprits', 'gradients', 'layers', 'passes', 'plan_checker', 'reach', 'sizes', 'support', 'tables', 'verifier',
]

ir_test_sources = files('differences.c')
foreach suite : ir_suites
  ir_test_sources += files('test_' + suite + '.c')
endforeach

ir_tests = executable('test-ir', ir_test_sources, dependencies: kit_dep)

foreach suite : ir_suites
  test('ir-' + suite, ir_tests, args: ['--filter', suite + '/*'], suite: 'ir', timeout: 600)
endforeach
