unit_sources = files(
  'consumers.c',
  'create.c',
  'episodes.c',
  'follow.c',
  'leases.c',
  'names.c',
  'pacing.c',
  'priorities.c',
  'sample.c',
  'simd.c',
  'small_stack.c',
  'stats.c',
  'threads.c',
  'varying.c',
  'vector.c',
  'views.c',
  'waiting.c',
  'write.c',
)
unit_tests = executable('unit', unit_sources, dependencies: [harness_dep, replayring_dep])
test('unit', unit_tests, suite: 'unit', timeout: 300)
test('unit-long', unit_tests, env: long_run, suite: 'slow', timeout: 1800)
