measure_dep = declare_dependency(
  link_with: static_library('measure', 'measure.c', 'network.c', dependencies: [tensor_dep, blas]),
  include_directories: include_directories('.'),
  dependencies: [tensor_dep, blas],
)

native = cc.get_supported_arguments('-march=native', '-mprefer-vector-width=512')

# The baseline gets every advantage: this CPU, its widest vectors, and fast maths.
by_hand = static_library('by_hand', 'by_hand.c', c_args: ['-Ofast'] + native, dependencies: blas)
executable('train_step', 'train_step.c', link_with: by_hand, dependencies: measure_dep)

foreach name : ['footprint', 'products', 'tape']
  executable(name, name + '.c', dependencies: measure_dep)
endforeach
executable(
  'two_threads',
  files('threads/main.c', 'threads/networks.c', 'threads/sequences.c'),
  dependencies: [measure_dep, threads],
)
executable('streams', 'streams.c', c_args: native, dependencies: measure_dep)
foreach level, parts : levels
  if level != 'baseline'
    executable('maths_' + level, 'maths.c', c_args: parts[0] + ['-fno-trapping-math'], dependencies: [measure_dep, sleef])
  endif
endforeach

networks = '../examples/networks'
if is_variable('tensor_io_dep')
  executable(
    'ours',
    files('peers/arrays.c', 'peers/files.c', 'peers/layers.c', 'peers/networks.c', 'peers/ours.c', 'peers/work.c'),
    networks / 'transformer.c',
    include_directories: networks,
    dependencies: [measure_dep, tensor_io_dep, cc.find_library('dl', required: false)],
  )
endif
