example_parts += {
  'from_pytorch': [files('from_pytorch.c'), [tensor_io_dep]],
  'mlp_train': [
    files('columns.c', 'encode.c', 'main.c', 'model.c', 'output.c', 'settings.c', 'support.c', 'train.c'),
    [tensor_io_dep],
  ],
}
