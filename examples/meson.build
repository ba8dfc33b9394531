# By name: the sources and the dependencies.
example_parts = {'pinn': [files('pinn.c'), [tensor_dep]]}
if have_io
  example_parts += {'mlp_fashion': [files('mlp_fashion.c'), [tensor_io_dep]]}
  subdir('train')
endif
subdir('networks')

foreach name, parts : example_parts
  examples += {name: executable(name, parts[0], dependencies: parts[1])}
endforeach
