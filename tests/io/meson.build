fixtures = meson.current_source_dir() / 'fixtures'
foreach name : ['checkpoint', 'csv', 'dlpack', 'formats', 'idx', 'replace']
  program = executable('test_io_' + name, name + '.c', dependencies: [check_dep, tensor_io_dep, dependency('zlib')])
  test('io_' + name, program, env: {'FIXTURES': fixtures}, suite: 'io')
endforeach

# The tests of samples skip without the public files in ../shared/files.
if get_option('default_library') != 'static'
  shared_io = get_option('default_library') == 'both' ? tensor_io.get_shared_lib() : tensor_io
  foreach name : ['interchange', 'samples']
    test('io_' + name, python, args: [files(name + '.py'), shared_io], env: python_env, suite: 'io')
  endforeach
endif
if 'mlp_train' in examples
  programs = [files('trainer.py'), examples['mlp_train'], examples['from_pytorch']]
  test('trainer', python, args: programs + ['Trainer'], env: python_env, suite: 'io', timeout: 120)
  test('trainer_samples', python, args: programs + ['Samples'], env: python_env, suite: 'io', timeout: 120)
endif
