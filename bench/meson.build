measure_dep = declare_dependency(
  link_with: static_library('measure', 'measure.c', 'network.c', dependencies: [tensor_dep, blas]),
  include_directories: include_directories('.'),
  dependencies: [tensor_dep, blas],
)

# The baseline gets every advantage: this CPU, its widest vectors, and fast maths. Linking with
# -Ofast also flushes subnormals for the process.
by_hand = static_library(
  'by_hand',
  'by_hand.c',
  c_args: ['-Ofast'] + cc.get_supported_arguments('-march=native', '-mprefer-vector-width=512'),
  dependencies: blas,
)
executable('train_step', 'train_step.c', link_with: by_hand, link_args: '-Ofast', dependencies: measure_dep)
