cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

sanitized = get_option('b_sanitize') != 'none'
emulated = meson.is_cross_build()
slow_build = sanitized or emulated or get_option('b_coverage')

test_headers = include_directories('.')
check_dep = declare_dependency(
  link_with: static_library('check', 'support/check.c', dependencies: [tensor_dep, cmocka]),
  include_directories: test_headers,
  compile_args: ['-DSLOW_BUILD=@0@'.format(slow_build.to_int())],
  dependencies: [tensor_dep, cmocka, threads],
)

# NumPy is the oracle for values. Debian installs it for its own Python, which may not be on PATH.
python = disabler()
foreach name : ['/usr/bin/python3', 'python3']
  candidate = find_program(name, required: false)
  if candidate.found() and run_command(candidate, '-c', 'import numpy', check: false).returncode() == 0
    python = candidate
    break
  endif
endforeach
python_env = environment({'PYTHONDONTWRITEBYTECODE': '1', 'PYTHONPATH': meson.current_source_dir() / 'support'})
python_env.set('TENSOR_TEST_BREVITY', sanitized ? '4' : '1')
if get_option('b_sanitize').contains('address')
  python_env.set('LD_PRELOAD', run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip())
  python_env.set('ASAN_OPTIONS', 'detect_leaks=0')
endif
tensor_libraries = []
if emulated or get_option('default_library') == 'static'
  python = disabler()
else
  shared_tensor = get_option('default_library') == 'both' ? tensor.get_shared_lib() : tensor
  python_env.set('TENSOR_LIBRARY', shared_tensor.full_path())
  tensor_libraries = [shared_tensor]
endif

subdir('core')
subdir('docs')
subdir('embedding')
subdir('grad')
subdir('matmul')
subdir('numpy')
subdir('package')
subdir('nn')
if have_io
  subdir('io')
endif
