criterion_dep = declare_dependency(
  link_with: static_library('standin', 'runner.c'),
  include_directories: include_directories('.'),
)
