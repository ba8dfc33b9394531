isal = dependency('libisal', required: get_option('io'))
libzip = dependency('libzip', required: get_option('io'), include_type: 'system')
jansson = dependency('jansson', required: get_option('io'), include_type: 'system')
libcsv = cc.find_library('csv', has_headers: ['csv.h', 'dlpack/dlpack.h'], required: get_option('io'))
have_io = isal.found() and libzip.found() and jansson.found() and libcsv.found()
if not have_io
  subdir_done()
endif

tensor_io = library(
  'tensor-io',
  files(
    'archive.c',
    'checkpoint.c',
    'csv/cell.c',
    'csv/header.c',
    'csv/names.c',
    'csv/records.c',
    'csv/rows.c',
    'csv/sample.c',
    'csv/settle.c',
    'csv/table.c',
    'dlpack.c',
    'dtypes.c',
    'idx.c',
    'inflate.c',
    'member.c',
    'model.c',
    'npy.c',
    'npz.c',
    'replace.c',
    'safetensors.c',
    'save.c',
    'sink.c',
    'source.c',
    'stream.c',
  ),
  c_args: library_args,
  link_args: link_args,
  dependencies: [tensor_dep, threads, isal, libzip, jansson, libcsv],
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
  kwargs: library_settings,
)
tensor_io_dep = declare_dependency(link_with: tensor_io, dependencies: tensor_dep)
meson.override_dependency('tensor-io', tensor_io_dep)
pkgconfig.generate(tensor_io, requires: tensor, description: 'Files for libtensor')
install_headers(
  '../../include/tensor/dlpack.h',
  '../../include/tensor/io.h',
  '../../include/tensor/model_io.h',
  '../../include/tensor/table.h',
  subdir: 'tensor',
)
