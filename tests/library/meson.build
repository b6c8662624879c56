if not cuda_cxx.found()
  message('A C++ compiler is missing, so the tests of the library are skipped')
  subdir_done()
endif

library_tests = executable('test-library', files('table.c', 'test_cases.c'), dependencies: [cuda_kit_dep, driver_dep])

test('library', library_tests, env: cuda_environment, suite: 'library', timeout: 1200)
