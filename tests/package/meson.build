if slow_build
  subdir_done()
endif

if 'pinn' in examples
  test('pinn', examples['pinn'], suite: 'package', timeout: 60)
endif
if 'mlp_fashion' in examples
  test('fashion', find_program('fashion.sh'), args: examples['mlp_fashion'], suite: 'package', timeout: 300)
endif
if get_option('default_library') == 'both' and get_option('optimization') != '0'
  folders = [meson.project_source_root(), meson.project_build_root()]
  test('installed', find_program('installed.sh'), args: folders, suite: 'package', timeout: 120)
endif
