fixture = static_library(
  'fixture',
  'fixture.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
  dependencies: check_dep,
)

foreach name : ['layers', 'losses', 'optimizer_state', 'optimizers']
  program = executable('test_' + name, name + '.c', link_with: fixture, dependencies: check_dep)
  test(name, program, suite: 'nn', timeout: 120)
endforeach
