suites = {'every_op': ['orders.c'], 'extending': [], 'long_tapes': [], 'rules': []}
foreach name, helpers : suites
  program = executable('test_' + name, name + '.c', helpers, include_directories: private_headers, dependencies: check_dep)
  test('grad_' + name, program, suite: 'grad', timeout: 120)
endforeach
