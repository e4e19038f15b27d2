# The fuzzers and the test of threads use the same checked tables.
checked_table_dep = declare_dependency(
  link_with: static_library(
    'checked_table',
    'actor.c',
    'arrivals.c',
    'follower.c',
    'offsets.c',
    'relay.c',
    'replayer.c',
    'route.c',
    'table_config.c',
    'updater.c',
    'checked_writer.c',
    'checked_table.c',
    'views.c',
    dependencies: [replayring_testing_dep, support_dep],
  ),
  dependencies: [replayring_testing_dep, support_dep],
)

# As objects too, for the builds that lack a safeguard.
torture_code = static_library('torture', 'main.c', 'process.c', 'round.c', dependencies: checked_table_dep)
torture = executable('torture', link_whole: torture_code, dependencies: checked_table_dep)
test('torture', torture, args: ['--faults=30'], suite: 'torture', timeout: 600)
test('torture-parcels', torture, args: ['--parcels', '--faults=20'], suite: 'torture', timeout: 600)
test(
  'torture-parcels-long',
  torture,
  args: ['--parcels', '--seconds=30'],
  suite: ['torture', 'slow'],
  timeout: 1800,
)
test('torture-long', torture, args: ['--faults=100'], suite: ['torture', 'slow'], timeout: 1800)

scan_order_source = files('scan_order.c')
test(
  'a_lease_survives_if_pins_are_scanned_first',
  executable('scan_order', scan_order_source, dependencies: [replayring_testing_dep, support_dep]),
  suite: 'process',
)

subdir('safeguards')
