# By name: the sources and the dependencies.
example_parts = {}
foreach name : ['audio_gru', 'pinn']
  example_parts += {name: [files(name + '.c'), [tensor_dep]]}
endforeach
if have_io
  example_parts += {'mlp_fashion': [files('mlp_fashion.c'), [tensor_io_dep]]}
  subdir('train')
endif
subdir('networks')

foreach name, parts : example_parts
  examples += {name: executable(name, parts[0], dependencies: parts[1])}
endforeach
