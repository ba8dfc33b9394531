foreach name : ['arrays', 'determinism', 'errors', 'layouts', 'lifetimes', 'random', 'training'] + (slow_build ? [] : ['huge'])
  program = executable('test_' + name, name + '.c', include_directories: private_headers, dependencies: check_dep)
  test(name, program, suite: name == 'huge' ? 'large' : 'core', timeout: 120)
endforeach
