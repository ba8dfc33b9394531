fixture = static_library(
  'fixture',
  'fixture.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir() / 'fixtures'),
  dependencies: check_dep,
)

suites = ['edges', 'kernels', 'layers', 'lbfgs', 'losses', 'model', 'optimizer_state', 'optimizers']
foreach name : suites + (have_io ? ['model_files'] : [])
  program = executable(
    'test_' + name,
    name + '.c',
    link_with: fixture,
    dependencies: [check_dep] + (name == 'model_files' ? [tensor_io_dep] : []),
  )
  test(name, program, suite: 'nn', timeout: 120)
endforeach

run_example = find_program('examples.sh')
foreach kind, name : {'transformer': 'char_transformer', 'conv': 'conv_fashion'}
  if name in examples and not slow_build
    test(name, run_example, args: [kind, examples[name]], suite: 'nn', timeout: 120)
  endif
endforeach

mpirun = find_program('mpirun', required: false)
if not have_mpi or not mpirun.found()
  subdir_done()
endif

# Open MPI's settings, which other implementations ignore: shared memory and loopback only, more
# ranks than cores, and root for containers. It also keeps memory that LeakSanitizer would report.
mpi_env = environment({
  'OMPI_MCA_btl': 'self,vader',
  'OMPI_MCA_pml': 'ob1',
  'OMPI_MCA_oob_tcp_if_include': 'lo',
  'OMPI_MCA_rmaps_base_oversubscribe': '1',
  'OMPI_MCA_mpi_yield_when_idle': '1',
  'OMPI_MCA_odls_base_sigkill_timeout': '0',
  'OMPI_ALLOW_RUN_AS_ROOT': '1',
  'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
  'ASAN_OPTIONS': 'detect_leaks=0',
})
distributed = executable('test_distributed', 'distributed.c', dependencies: [check_dep, tensor_mpi_dep])
foreach ranks : ['2', '4']
  test(ranks + '_ranks', mpirun, args: ['-n', ranks, distributed], env: mpi_env, suite: 'nn', timeout: 60)
endforeach
if 'mpi_fashion' in examples
  command = ['mpi', mpirun.full_path(), '-n', '2', examples['mpi_fashion']]
  test('mpi_fashion', run_example, args: command, env: mpi_env, suite: 'nn', timeout: 60)
endif
