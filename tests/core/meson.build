foreach name : ['arrays', 'determinism', 'errors', 'layouts', 'lifetimes', 'random', 'training'] + (slow_build ? [] : ['huge'])
  program = executable('test_' + name, name + '.c', include_directories: private_headers, dependencies: check_dep)
  test(name, program, suite: name == 'huge' ? 'large' : 'core', timeout: 120)
endforeach

# The library hides the audit, so its test has a copy.
audit_sources = files('audit.c', '../../src/runtime/audit.c', '../../src/runtime/machine.c')
test('audit', executable('test_audit', audit_sources, include_directories: private_headers, dependencies: check_dep), suite: 'core')
