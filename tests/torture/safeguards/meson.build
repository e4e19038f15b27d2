# A test that cannot fail shows nothing. Each patch here takes one safeguard out of a copy of one
# source file. That copy is linked before the library, so it stands in for the original, and a test
# must then find a bad row.
patch = find_program('patch', required: false)
if not patch.found()
  warning('there is no `patch`, so no test takes out a safeguard')
  subdir_done()
endif

without = {}
foreach name, source : {
  'box_counter': 'ring/boxes.c',
  'directory_size': 'format/layout.c',
  'retirement_stamp': 'ring/epoch.c',
  'revocation_check': 'sample/batch.c',
  'scan_order': 'ring/fill.c',
  'takeover_retires': 'ring/fill.c',
}
  without += {
    name: custom_target(
      input: [meson.project_source_root() / 'src' / source, name + '.patch'],
      output: 'without_' + name + '.c',
      command: [patch, '--silent', '--force', '--output=@OUTPUT@', '@INPUT0@', '@INPUT1@'],
    ),
  }
endforeach

# Each of these shows within a second or so, also on one core; the limit is some hundred times that.
foreach name : ['revocation_check', 'directory_size', 'retirement_stamp', 'takeover_retires', 'box_counter']
  test(
    'torture_finds_a_bad_row_without_' + name,
    executable(
      'torture_without_' + name,
      without[name],
      link_whole: torture_code,
      dependencies: checked_table_dep,
    ),
    args: ['--without', name, '--kills=10000'],
    suite: 'torture',
    timeout: 1800,
  )
endforeach

test(
  'a_lease_is_lost_if_leases_are_scanned_first',
  executable(
    'without_scan_order',
    scan_order_source,
    without['scan_order'],
    dependencies: [replayring_testing_dep, support_dep],
  ),
  args: '--without',
  suite: 'process',
)
