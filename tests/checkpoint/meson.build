# The calls that disk.c stands between the library and.
disk_calls = [
  'fcntl64',
  'fsync',
  'ftruncate64',
  'io_uring_queue_init',
  'io_uring_submit',
  'openat64',
  'pread64',
  'pwrite64',
  'renameat',
  'unlinkat',
]

checkpoint_tests = executable(
  'checkpoint',
  'damage.c',
  'directory.c',
  'disk.c',
  'faults.c',
  'formats.c',
  'heaps.c',
  'increments.c',
  'nesting.c',
  'overtaking.c',
  'power.c',
  'replacing.c',
  'round_trips.c',
  c_args: '-DFIXTURES="@0@"'.format(meson.current_source_dir()),
  dependencies: [harness_dep, replayring_testing_dep],
  link_args: '-Wl,--wrap=' + ',--wrap='.join(disk_calls),
)
foreach io : ['uring', 'plain']
  test(
    'checkpoint-' + io,
    checkpoint_tests,
    env: {'RR_TEST_IO': io},
    suite: 'checkpoint',
    timeout: 300,
  )
endforeach
