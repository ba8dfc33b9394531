if have_io and not slow_build
  folders = [meson.project_source_root(), meson.project_build_root()]
  test('docs', find_program('pages.sh'), args: folders, suite: 'package', timeout: 120)
endif
