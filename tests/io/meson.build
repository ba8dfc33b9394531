foreach name : ['idx']
  test(name, executable('test_' + name, name + '.c', dependencies: [check_dep, tensor_io_dep, zlib]), suite: 'io')
endforeach
