private_headers = include_directories('.')

# Contraction stays off, so that a result does not depend on what the compiler chose to fuse.
library_args = ['-fno-math-errno', '-fno-trapping-math', '-ffp-contract=off']
library_args += cc.get_supported_arguments(
  '-ftree-vectorize',
  '-fvect-cost-model=dynamic',
  '-fno-semantic-interposition',
  # GCC would clear and copy small structs with `rep`, which takes long to start.
  '-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign',
  '-mmemcpy-strategy=vector_loop:256:noalign,libcall:-1:noalign',
  '-Wconversion',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
)
library_args += blas.found() ? ['-DTN_HAVE_BLAS'] : []
library_args += sleef.found() ? ['-DTN_HAVE_SLEEF'] : []
# From glibc 2.35 on, -lm brings a vector erf from libmvec.
if sleef.found() and cc.has_function('_ZGVdN4v_erf', dependencies: libm)
  library_args += '-DTN_HAVE_GLIBC_VECTORS'
endif
library_settings = {
  'include_directories': [public_headers, private_headers],
  'gnu_symbol_visibility': 'hidden',
  # The loops that gain from unrolling ask for it; -O3 would only add a fifth to the size.
  'override_options': get_option('optimization') == '3' ? ['optimization=2'] : [],
}

# The kernels are compiled once per lane and instruction set; kernels/levels.c gathers the tables.
# By level: its flags, and the lanes and casts that it has.
floats = ['f32', 'f64']
warm = floats + ['u8', 'i32', 'i64', 'c64', 'cast']
levels = {'baseline': [[], warm + ['u64', 'c128']]}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c']
  avx512 = avx2 + ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl']
  levels += {'avx2': [avx2, warm], 'avx512': [avx512, floats + ['cast']]}
endif

kernel_objects = []
foreach level, parts : levels
  foreach lane : parts[1]
    # Kernels call no code of the user's, so nothing unwinds through them.
    flags = parts[0] + ['-fno-asynchronous-unwind-tables'] + (lane in floats ? [] : ['-fwrapv'])
    flags += lane == 'cast' ? ['-DTN_SUFFIX=' + level] : ['-DTN_SUFFIX=@0@_@1@'.format(lane, level), '-DTN_LANE_' + lane.to_upper()]
    # A short loop that straddles two fetch blocks takes a cycle more each turn.
    flags += lane in ['f32', 'i64'] and level != 'baseline' ? ['-falign-loops=32'] : []
    # On x86-64 these are only a fallback for old CPUs.
    small = level == 'baseline' and 'avx2' in levels and lane in warm and get_option('optimization') == '3'
    kernel_objects += static_library(
      lane + '_' + level,
      lane == 'cast' ? 'kernels/cast.c' : 'kernels/lane.c',
      c_args: library_args + flags,
      dependencies: sleef,
      pic: true,
      build_by_default: false,
      kwargs: library_settings + (small ? {'override_options': ['optimization=s']} : {}),
    ).extract_all_objects(recursive: false)
  endforeach
endforeach

sources = files(
  'runtime/audit.c',
  'runtime/error.c',
  'runtime/heap.c',
  'runtime/machine.c',
  'runtime/partner.c',
  'runtime/parts.c',
  'runtime/pool.c',
  'runtime/team.c',
  'kernels/copy.c',
  'kernels/levels.c',
  'kernels/masks.c',
  'kernels/rank.c',
  'kernels/stream.c',
  'core/copy.c',
  'core/draw.c',
  'core/gather.c',
  'core/ladder.c',
  'core/layout.c',
  'core/lines.c',
  'core/map.c',
  'core/reduce.c',
  'core/shape.c',
  'core/softmax_columns.c',
  'core/typing.c',
  'core/walk.c',
  'matmul/batch.c',
  'matmul/blas.c',
  'matmul/blocks.c',
  'matmul/complex.c',
  'matmul/floats.c',
  'matmul/integer.c',
  'matmul/merge.c',
  'matmul/schedule.c',
  'matmul/small.c',
  'grad/apply.c',
  'grad/basic.c',
  'grad/checkpoint.c',
  'grad/context.c',
  'grad/derivative.c',
  'grad/forward.c',
  'grad/frame.c',
  'grad/graphviz.c',
  'grad/loan.c',
  'grad/node.c',
  'grad/parameter.c',
  'grad/plan.c',
  'grad/reverse.c',
  'grad/scope.c',
  'grad/tape.c',
  'grad/tracking.c',
  'grad/watch.c',
  'ops/broadcast.c',
  'ops/chain.c',
  'ops/checks.c',
  'ops/create.c',
  'ops/cumsum.c',
  'ops/gemm.c',
  'ops/gradient_check.c',
  'ops/index.c',
  'ops/jacobian.c',
  'ops/join.c',
  'ops/matmul.c',
  'ops/number_format.c',
  'ops/order.c',
  'ops/permute.c',
  'ops/pointwise.c',
  'ops/print.c',
  'ops/random.c',
  'ops/read.c',
  'ops/reduce.c',
  'ops/reshape.c',
  'ops/softmax.c',
  'ops/statistics.c',
  'ops/triangle.c',
  'ops/window.c',
  'ops/write.c',
)
subdir('nn')

link_args = cc.get_supported_link_arguments('-Wl,-Bsymbolic-functions')
# The kernel tables need thousands of relocations, which glibc can read packed from 2.36 on.
glibc_minor = cc.get_define('__GLIBC_MINOR__', prefix: '#include <limits.h>')
if glibc_minor != '' and glibc_minor.to_int() >= 36
  link_args += cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
endif
tensor = library(
  'tensor',
  sources,
  objects: kernel_objects,
  # Merging the copies of neighbouring fields would stall as tn_copy_shape describes.
  c_args: library_args + cc.get_supported_arguments('-fno-tree-slp-vectorize'),
  link_args: link_args,
  dependencies: [libm, threads, blas, sleef],
  version: meson.project_version(),
  install: true,
  kwargs: library_settings,
)
tensor_dep = declare_dependency(link_with: tensor, include_directories: public_headers, dependencies: libm)
meson.override_dependency('tensor', tensor_dep)

# Programs that compute with tensors nearly always call <math.h> too, so libm is public.
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  tensor,
  libraries: libm,
  description: 'Strided arrays, batched matrix products and automatic differentiation',
)

foreach name : ['tensor-config', 'tensor-config-version']
  configure_file(
    input: 'cmake' / name + '.cmake.in',
    output: name + '.cmake',
    configuration: {'VERSION': meson.project_version()},
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/tensor',
  )
endforeach

subdir('io')
subdir('mpi')
