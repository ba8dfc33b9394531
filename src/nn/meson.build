sources += files(
  'adam.c',
  'common.c',
  'cross_entropy.c',
  'fields.c',
  'optimizer.c',
  'optimizer_state.c',
  'rmsprop.c',
  'sgd.c',
  'step.c',
)

foreach name : ['loss', 'nn', 'optimizer']
  install_headers('../../include/tensor' / name + '.h', subdir: 'tensor')
endforeach
