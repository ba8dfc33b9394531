foreach name : ['training']
  test(name, executable('test_' + name, name + '.c', dependencies: check_dep), suite: 'core', timeout: 120)
endforeach
