foreach name : ['optimizer_state']
  test(name, executable('test_' + name, name + '.c', dependencies: check_dep), suite: 'nn', timeout: 120)
endforeach
