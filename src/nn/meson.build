sources += files(
  'adam.c',
  'cross_entropy.c',
  'optimizer.c',
  'step.c',
)

foreach name : ['loss', 'nn', 'optimizer']
  install_headers('../../include/tensor' / name + '.h', subdir: 'tensor')
endforeach
