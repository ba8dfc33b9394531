if slow_build
  subdir_done()
endif

foreach name : ['audio_gru', 'pinn']
  if name in examples
    test(name, examples[name], suite: 'package', timeout: 60)
  endif
endforeach
if 'mlp_fashion' in examples
  test('fashion', find_program('fashion.sh'), args: examples['mlp_fashion'], suite: 'package', timeout: 300)
endif
if get_option('default_library') == 'both' and get_option('optimization') != '0'
  folders = [meson.project_source_root(), meson.project_build_root()]
  test('installed', find_program('installed.sh'), args: folders, suite: 'package', timeout: 120)
endif
