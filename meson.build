project(
  'libtensor',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=3', 'default_library=both'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')

libm = cc.find_library('m', required: false)
threads = dependency('threads')
blas = dependency('openblas', required: get_option('blas'), include_type: 'system')
sleef = dependency('sleef', required: get_option('sleef'), include_type: 'system')

public_headers = include_directories('include')
subdir('include')

subdir('src')
examples = {}
if get_option('examples') and not meson.is_subproject()
  subdir('examples')
endif
if get_option('benchmarks')
  subdir('bench')
endif
if not meson.is_subproject()
  subdir('tests')
endif
