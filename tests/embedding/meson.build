# The suite `process` watches the whole process, which emulators and instrumentation disturb.
suites = {'memory': 'embedding', 'misuse': 'embedding', 'threads': 'process'}
if not slow_build and host_machine.system() == 'linux'
  suites += {'real_time': 'process'}
endif
dl = cc.find_library('dl', required: false)
foreach name, suite : suites
  program = executable('test_' + name, name + '.c', 'workload.c', dependencies: [check_dep, dl], export_dynamic: true)
  test(name, program, suite: suite, timeout: 120)
endforeach

if have_io
  test('starved_files', executable('test_files', 'files.c', dependencies: [check_dep, tensor_io_dep]), suite: 'embedding')
endif

if tensor_libraries.length() > 0 and not slow_build
  program = executable('test_unload', 'unload.c', include_directories: public_headers, dependencies: dl)
  test('unload', program, args: tensor_libraries, suite: 'process')
endif
