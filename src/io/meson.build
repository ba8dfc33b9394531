zlib = dependency('zlib', required: get_option('io'))
have_io = zlib.found()
if not have_io
  subdir_done()
endif

tensor_io = library(
  'tensor-io',
  files('idx.c'),
  c_args: library_args,
  link_args: link_args,
  dependencies: [tensor_dep, zlib],
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
  kwargs: library_settings,
)
tensor_io_dep = declare_dependency(link_with: tensor_io, dependencies: tensor_dep)
meson.override_dependency('tensor-io', tensor_io_dep)
pkgconfig.generate(tensor_io, requires: tensor, description: 'Files for libtensor')
install_headers('../../include/tensor/io.h', subdir: 'tensor')
