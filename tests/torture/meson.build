# The fuzzers and the test of threads tell the same stories.
story_dep = declare_dependency(
  link_with: static_library(
    'story',
    'actor.c',
    'follower.c',
    'plot.c',
    'scribe.c',
    'story.c',
    'views.c',
    dependencies: [replayring_testing_dep, support_dep],
  ),
  dependencies: [replayring_testing_dep, support_dep],
)

torture = executable('torture', 'main.c', 'process.c', 'round.c', dependencies: story_dep)
test('torture', torture, args: ['--faults=30'], suite: 'torture', timeout: 600)
test('torture-long', torture, args: ['--faults=100'], suite: ['torture', 'slow'], timeout: 1800)

# Each of these shows within a second or so, also on one core; the limit is some hundred times that.
foreach name : ['revocation_check', 'directory_size', 'retirement_stamp', 'takeover_retires']
  test(
    'torture_finds_a_bad_row_without_' + name,
    torture,
    args: ['--without', name, '--kills=10000'],
    suite: 'torture',
    timeout: 1800,
  )
endforeach

test(
  'a_lease_survives_only_if_pins_are_scanned_first',
  executable('scan_order', 'scan_order.c', dependencies: [replayring_testing_dep, support_dep]),
  suite: 'process',
)
