planner_suites = ['generality', 'optima', 'snapshots', 'trim', 'workloads']

planner_test_sources = []
foreach suite : planner_suites
  planner_test_sources += files('test_' + suite + '.c')
endforeach

planner_tests = executable('test-planner', planner_test_sources, dependencies: kit_dep)

foreach suite : planner_suites
  test('planner-' + suite, planner_tests, args: ['--filter', suite + '/*'], suite: 'planner', timeout: 600)
endforeach
