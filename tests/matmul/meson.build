foreach name : ['merge', 'rules']
  test(name, executable('test_' + name, name + '.c', dependencies: check_dep), suite: 'matmul')
endforeach
