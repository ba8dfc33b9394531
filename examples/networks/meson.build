example_parts += {'char_transformer': [files('char_transformer.c', 'transformer.c'), [tensor_dep]]}
if have_io
  example_parts += {'conv_fashion': [files('conv_fashion.c'), [tensor_io_dep]]}
endif
if have_io and have_mpi
  example_parts += {'mpi_fashion': [files('mpi_fashion.c'), [tensor_io_dep, tensor_mpi_dep]]}
endif
