# Each program adds the build of the library that it tests.
replayring_header_dep = replayring_dep.partial_dependency(compile_args: true, includes: true)
support_libraries = [dependency('jansson'), cc.find_library('m'), dependency('threads')]

# Needs no Criterion, so plain programs can use it too.
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    'batch.c',
    'chance.c',
    'changing.c',
    'check.c',
    'child.c',
    'handles.c',
    'refuse.c',
    'parcels.c',
    'rows.c',
    'saved.c',
    'scratch.c',
    'stats.c',
    'steps.c',
    'thread.c',
    'timing.c',
    'varying.c',
    'warnings.c',
    c_args: get_option('b_coverage') ? '-DCOVERAGE' : [],
    dependencies: [replayring_header_dep, support_libraries],
  ),
  include_directories: include_directories('..'),
  dependencies: support_libraries,
)

if criterion_dep.found()
  harness_dep = declare_dependency(
    link_whole: static_library(
      'harness',
      'harness.c',
      dependencies: [replayring_header_dep, criterion_dep],
    ),
    dependencies: [support_dep, criterion_dep],
  )
endif
