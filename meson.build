project(
  'gradc',
  'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DGRADC_VERSION="@0@"'.format(meson.project_version()), language: 'c')
root = include_directories('.')
libm = cc.find_library('m', required: false)
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
fs = import('fs')
wheel = get_option('wheel')
installs = get_option('install').disable_auto_if(meson.is_subproject() or wheel).allowed()

# A wheel goes to machines that may have neither.
linking = wheel ? {'static': true} : {}
zlib = dependency('zlib', kwargs: linking)
libmd = dependency('libmd', kwargs: linking)

subdir('support')
subdir('trainer')
subdir('runtime')
subdir('ir')
subdir('frontend')
subdir('passes')
subdir('codegen')
subdir('driver')

package = wheel ? import('python').find_installation(pure: false).get_install_dir() / 'gradc' : ''
gradc = executable(
  'gradc',
  driver_main,
  dependencies: driver_dep,
  install: installs or wheel,
  install_dir: wheel ? package / 'native' : get_option('bindir'),
)

# For a project that holds this one. In a cross build it must find a gradc that runs on the machine that builds.
meson.override_dependency('gradc-runtime', runtime_dep)
if meson.can_run_host_binaries()
  meson.override_find_program('gradc', gradc)
endif

if installs
  subdir('packaging')
endif

if wheel
  subdir('python')
elif not meson.is_subproject()
  subdir('bench/kernels')
endif

criterion = dependency('criterion', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if criterion.found()
  subdir('tests')
  subdir('samples')
endif
