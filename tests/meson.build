fs = import('fs')
if meson.is_cross_build() or get_option('b_sanitize') == 'thread'
  subdir('standin')
else
  criterion_dep = dependency('criterion', required: get_option('tests'))
endif

subdir('support')

if criterion_dep.found()
  long_run = {'RR_TEST_EFFORT': '10'}
  subdir('unit')
  subdir('process')
  subdir('checkpoint')
endif

subdir('torture')
subdir('fuzz')
subdir('threads')
subdir('model')
subdir('guest')
subdir('numa')
