# The headers of the layers above the ops are installed from their folders in src/.
install_headers(
  'tensor/array.h',
  'tensor/context.h',
  'tensor/elementwise.h',
  'tensor/grad.h',
  'tensor/index.h',
  'tensor/inspect.h',
  'tensor/matmul.h',
  'tensor/op.h',
  'tensor/random.h',
  'tensor/reduce.h',
  'tensor/tensor.h',
  'tensor/types.h',
  'tensor/view.h',
  subdir: 'tensor',
)
