fs = import('fs')
criterion_dep = dependency('criterion', required: get_option('tests'))

subdir('support')

if fs.exists('model/meson.build')
  subdir('model')
endif
