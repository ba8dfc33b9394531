networks = '../../examples/networks'
executable(
  'nn_steps',
  'steps.c',
  networks / 'transformer.c',
  include_directories: networks,
  dependencies: measure_dep,
)
