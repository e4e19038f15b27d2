crash_sources = files(
  'crash/boxes.c',
  'crash/checkpoints.c',
  'crash/creating.c',
  'crash/digest.c',
  'crash/disks.c',
  'crash/following.c',
  'crash/heaps.c',
  'crash/moments.c',
  'crash/overtaken.c',
  'crash/parcels.c',
  'crash/runner.c',
  'crash/sampling.c',
  'crash/stalls.c',
  'crash/writing.c',
)
process_tests = executable(
  'process',
  crash_sources,
  'check.c',
  'decoding.c',
  'fork.c',
  'growing.c',
  'kills.c',
  'large.c',
  'memory.c',
  'namespaces.c',
  'sources.c',
  'surroundings.c',
  dependencies: [harness_dep, replayring_testing_dep],
)
test('process', process_tests, suite: 'process', timeout: 300)
test(
  'process-long',
  process_tests,
  args: ['--filter', '@(kills|decoding)/*'],
  env: long_run,
  suite: 'slow',
  timeout: 1800,
)

test(
  'instructions',
  executable('instructions', 'instructions.c', dependencies: [harness_dep, replayring_dep]),
  env: long_run,
  suite: 'slow',
  timeout: 1800,
)

# A program apart, since it has its own malloc().
watched_tests = executable(
  'watched',
  'watched/allocator.c',
  'watched/faults.c',
  'watched/hot_paths.c',
  'watched/watch.c',
  dependencies: [harness_dep, replayring_dep, cc.find_library('dl', required: false)],
  export_dynamic: true,
)
test('watched', watched_tests, suite: 'process', timeout: 300)
