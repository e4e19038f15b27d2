# docs/reliability.md describes the model. It does not depend on how the library is compiled, so
# sanitizer and cross builds leave it out.
if get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

model_check = find_program('check.py')

model_small = {
  'takeover': ['ROWS=5', 'KILLS=1'],
  'two_writers': ['ROWS=5', 'OTHER_RETIREMENTS=1'],
  'leases': ['ROWS=6', 'LEASES=1', 'COPIES=0'],
  'partly_filled_chunks': ['ROWS=9', 'CAPACITY=3', 'CHUNK_ROWS=2'],
  'unpinned_reads': [
    'ROWS=9', 'CAPACITY=3', 'CHUNK_ROWS=2', 'KILLS=1', 'OTHER_STREAMS=1', 'PEEKS=1', 'COPIES=0',
  ],
}
foreach name, defines : model_small
  test('model_holds_with_' + name, model_check, args: defines, suite: 'model', timeout: 120)
endforeach

model_large = {
  'leases_takeover_and_two_writers': ['ROWS=6', 'LEASES=1', 'KILLS=1', 'OTHER_RETIREMENTS=1'],
  'two_readers': ['ROWS=4', 'READERS=2'],
  'two_streams': ['ROWS=5', 'OTHER_STREAMS=1', 'OTHER_RETIREMENTS=1'],
}
foreach name, defines : model_large
  test(
    'model_holds_with_' + name,
    model_check,
    args: ['--large', defines],
    suite: ['model', 'slow'],
    timeout: 900,
  )
endforeach

# Each flaw goes into a configuration that holds without it, and must break the assertion named.
model_flaws = {
  'no_pin_fence': ['takeover', 'copied_row_is_right'],
  'no_scan_fence': ['takeover', 'copied_row_is_right'],
  'no_unpin_fence': ['leases', 'leased_row_is_right'],
  'relaxed_head': ['takeover', 'copied_row_is_right'],
  'no_revocation_check': ['takeover', 'copied_row_is_right'],
  'no_lease_withdrawal': ['leases', 'leased_row_is_right'],
  'short_directory': ['takeover', 'copied_row_is_right'],
  'leases_before_pins': ['leases', 'leased_row_is_right'],
  'early_stamp': ['takeover', 'copied_row_is_right'],
  'cached_epoch': ['two_writers', 'copied_row_is_right'],
  'safe_ignores_pins': ['takeover', 'copied_row_is_right'],
  'takeover_frees': ['takeover', 'copied_row_is_right'],
  'kept_goes_by_head': ['unpinned_reads', 'copied_row_is_right'],
}
foreach name, flaw : model_flaws
  test(
    'model_fails_with_' + name,
    model_check,
    args: model_small[flaw[0]] + ['FLAW_' + name.to_upper(), '--expect', flaw[1]],
    suite: 'model',
    timeout: 120,
  )
endforeach

foreach name, limit : {'depth': '--depth=50', 'memory': '--megabytes=16'}
  test(
    'model_search_out_of_' + name + '_is_no_pass',
    model_check,
    args: model_small['takeover'] + [limit, '--expect', 'cut_short'],
    suite: 'model',
    timeout: 120,
  )
endforeach
