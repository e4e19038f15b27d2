fs = import('fs')
criterion_dep = dependency('criterion', required: get_option('tests'))

subdir('support')

if criterion_dep.found()
  long_run = {'RR_TEST_EFFORT': '10'}
  subdir('unit')
  subdir('process')
endif

subdir('torture')
subdir('fuzz')
subdir('model')
subdir('numa')
subdir('command')
