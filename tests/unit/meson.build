unit_sources = files(
  'autoreset.c',
  'causes.c',
  'consumers.c',
  'create.c',
  'episodes.c',
  'follow.c',
  'leases.c',
  'names.c',
  'options.c',
  'pacing.c',
  'priorities.c',
  'sample.c',
  'simd.c',
  'small_stack.c',
  'stats.c',
  'text.c',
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
