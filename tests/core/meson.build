names = ['arrays', 'determinism', 'errors', 'lifetimes', 'random', 'training']
foreach name : names + (sanitized ? [] : ['huge'])
  program = executable('test_' + name, name + '.c', include_directories: private_headers, dependencies: check_dep)
  test(name, program, suite: 'core', timeout: 120)
endforeach
