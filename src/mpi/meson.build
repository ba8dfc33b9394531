mpi = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
have_mpi = mpi.found()
if not have_mpi
  subdir_done()
endif

tensor_mpi = library(
  'tensor-mpi',
  files('average.c', 'broadcast.c', 'group.c'),
  c_args: library_args,
  link_args: link_args,
  dependencies: [tensor_dep, mpi],
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
  kwargs: library_settings,
)
tensor_mpi_dep = declare_dependency(link_with: tensor_mpi, dependencies: [tensor_dep, mpi])
meson.override_dependency('tensor-mpi', tensor_mpi_dep)
pkgconfig.generate(
  tensor_mpi,
  requires: tensor,
  libraries: mpi,
  description: 'Data-parallel training for libtensor',
)
install_headers('../../include/tensor/mpi.h', subdir: 'tensor')
