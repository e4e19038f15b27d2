# docs/ordering.md describes the models. They do not depend on how the library is compiled, so
# sanitizer and cross builds leave them out.
if get_option('b_sanitize') != 'none' or meson.is_cross_build()
  subdir_done()
endif

model_check = find_program('check.py')
model_cache = ['--cache', meson.current_build_dir() / 'verifiers']

# A configuration is a model, and the sizes that differ from those at the top of its file.
model_small = {
  'copies': ['ring', 'ROWS=5'],
  'takeover': ['ring', 'ROWS=5', 'KILLS=1'],
  'two_writers': ['ring', 'ROWS=5', 'OTHER_RETIREMENTS=1'],
  'leases': ['ring', 'ROWS=6', 'LEASES=1', 'COPIES=0', 'READS=2'],
  'partly_filled_chunks': ['ring', 'ROWS=10', 'CAPACITY=3', 'CHUNK_ROWS=2'],
  'unpinned_reads': [
    'ring', 'ROWS=10', 'CAPACITY=3', 'CHUNK_ROWS=2', 'PRIORITIES=1', 'KILLS=1', 'OTHER_STREAMS=1',
    'READERS=0', 'UNPINNED=1',
  ],
  'checked_pins': ['ring', 'ROWS=4', 'READS=1', 'UNPINNED=1'],
  'heap': ['ring', 'ROWS=7', 'CAPACITY=3', 'CHUNK_ROWS=3', 'BLOCK_BYTES=2', 'READS=1'],
  'heap_takeover': ['ring', 'ROWS=5', 'CAPACITY=3', 'BLOCK_BYTES=2', 'KILLS=1', 'READS=1'],
  'saved_heap': [
    'ring', 'ROWS=5', 'CAPACITY=3', 'BLOCK_BYTES=2', 'KILLS=1', 'READERS=0', 'UNPINNED=1',
  ],
  'consumer': ['ring', 'ROWS=6', 'CAPACITY=4', 'BLOCK_BYTES=3', 'CONSUMER=1'],
  'saved_consumer': ['ring', 'ROWS=3', 'CONSUMER=1', 'UNPINNED=1'],
  'boxes': ['ring', 'ROWS=4', 'UPDATES=2', 'UPDATER_KILLS=1', 'READERS=0', 'UNPINNED=1'],
  'boxes_under_a_pin': ['ring', 'ROWS=4', 'UPDATES=1', 'READS=1'],
  'cuts': ['cut'],
  'priority_log': ['priorities', 'UPDATES=3', 'TAKEOVERS=1'],
  'late_updates': ['priorities', 'CAPACITY=1', 'ROWS=3', 'FIRST_ROWS=1', 'UPDATES=2'],
  'a_sleeper': ['waking', 'ROWS=1'],
  'two_sleepers': ['waking', 'OTHER_ROWS=0', 'WAITERS=2'],
  'a_descriptor': ['waking', 'ROWS=1', 'DESCRIPTORS=1'],
}
foreach name, configuration : model_small
  test(
    'model_holds_with_' + name,
    model_check,
    args: [configuration, model_cache],
    suite: 'model',
    timeout: 120,
  )
endforeach

model_large = {
  'leases_takeover_and_two_writers': [
    'ring', 'ROWS=6', 'LEASES=1', 'KILLS=1', 'OTHER_RETIREMENTS=1', 'READS=2',
  ],
  'many_leases': ['ring', 'ROWS=6', 'LEASES=1', 'READS=4'],
  'two_readers': ['ring', 'ROWS=4', 'READERS=2', 'READS=2'],
  'two_readers_and_a_lease': ['ring', 'ROWS=5', 'LEASES=1', 'READERS=2', 'READS=1'],
  'two_streams': ['ring', 'ROWS=5', 'OTHER_STREAMS=1', 'OTHER_RETIREMENTS=1'],
  'heap_takeover_and_two_reads': [
    'ring', 'ROWS=5', 'CAPACITY=3', 'BLOCK_BYTES=2', 'KILLS=1', 'READS=2',
  ],
  'consumer_and_takeover': [
    'ring', 'ROWS=6', 'CAPACITY=4', 'BLOCK_BYTES=3', 'CONSUMER=1', 'KILLS=1',
  ],
  'boxes_that_move': [
    'ring', 'ROWS=6', 'CAPACITY=3', 'UPDATES=2', 'UPDATER_KILLS=1', 'READERS=0', 'UNPINNED=1',
  ],
  'boxes_that_move_between_chunks': [
    'ring', 'ROWS=10', 'CAPACITY=4', 'CHUNK_ROWS=2', 'UPDATES=2', 'READERS=0', 'UNPINNED=1',
  ],
  'boxes_advanced_by_chunk': [
    'ring', 'ROWS=7', 'CHUNK_ROWS=2', 'UPDATES=1', 'KILLS=1', 'READERS=0', 'UNPINNED=1',
  ],
  'boxes_advanced_by_row': [
    'ring', 'ROWS=7', 'CHUNK_ROWS=2', 'ADVANCED_ROWS=1', 'UPDATES=1', 'KILLS=1', 'READERS=0',
    'UNPINNED=1',
  ],
  'boxes_and_both_takeovers': [
    'ring', 'ROWS=4', 'UPDATES=2', 'KILLS=1', 'UPDATER_KILLS=1', 'READERS=0', 'UNPINNED=1',
  ],
  'boxes_and_a_heap': [
    'ring', 'ROWS=6', 'CAPACITY=3', 'BLOCK_BYTES=2', 'UPDATES=1', 'READERS=0', 'UNPINNED=1',
  ],
  'a_pin_and_two_updates': ['ring', 'ROWS=4', 'UPDATES=2', 'READS=1'],
  'a_pin_an_update_and_a_takeover': ['ring', 'ROWS=4', 'UPDATES=1', 'READS=1', 'KILLS=1'],
  'two_updaters': ['priorities', 'UPDATERS=2', 'UPDATES=2'],
  'groups_of_updates': ['priorities', 'UPDATES=5', 'LOG_ENTRIES=4', 'GROUP=2'],
  'updates_and_evictions': ['priorities', 'ROWS=4', 'UPDATES=3'],
  'a_sleeper_and_three_rows': ['waking'],
  'a_descriptor_and_three_rows': ['waking', 'DESCRIPTORS=1'],
  'sleepers_for_other_seats': ['waking', 'ROWS=1', 'WAITERS=2', 'WANTED=SEAT_0'],
  'two_descriptors': ['waking', 'OTHER_ROWS=0', 'WAITERS=2', 'DESCRIPTORS=1'],
  'a_released_waiter': ['waking', 'ROWS=1', 'WAITERS=2', 'WANTED=SEAT_0', 'RELEASED_WAITER=1'],
  'a_released_writer': ['waking', 'ROWS=1', 'WAITERS=2', 'RELEASED_WRITER=1'],
}
foreach name, configuration : model_large
  test(
    'model_holds_with_' + name,
    model_check,
    args: [configuration, '--large', model_cache],
    suite: ['model', 'slow'],
    timeout: 900,
  )
endforeach

# Each flaw goes into a configuration that holds without it, and must break the assertion named.
model_flaws = {
  'relaxed_head_store': ['copies', 'copied_row_is_right'],
  'relaxed_head_load': ['copies', 'copied_row_is_right'],
  'relaxed_cut_store': ['cuts', 'ended_episode_stays_ended'],
  'relaxed_cut_load': ['cuts', 'ended_episode_stays_ended'],
  'relaxed_checked_cut': ['cuts', 'check_finds_no_fault'],
  'relaxed_stamp': ['copies', 'copied_row_is_right'],
  'no_pin_fence': ['copies', 'copied_row_is_right'],
  'no_scan_fence': ['copies', 'copied_row_is_right'],
  'no_fence_after_reading': ['copies', 'copied_row_is_right'],
  'relaxed_pin': ['copies', 'reads_end_before_reuse'],
  'relaxed_unpin': ['copies', 'reads_end_before_reuse'],
  'relaxed_scan': ['copies', 'reads_end_before_reuse'],
  'relaxed_revocation': ['copies', 'reads_end_before_reuse'],
  'relaxed_failed_revocation': ['copies', 'reads_end_before_reuse'],
  'relaxed_checked_pin': ['checked_pins', 'check_finds_no_fault'],
  'relaxed_lease_return': ['leases', 'reads_end_before_reuse'],
  'relaxed_lease_load': ['leases', 'reads_end_before_reuse'],
  'relaxed_acknowledgement': ['saved_consumer', 'saved_bounds_are_possible'],
  'relaxed_consumer_limit': ['consumer', 'consumer_loses_no_row'],
  'relaxed_saved_cursor': ['saved_consumer', 'saved_bounds_are_possible'],
  'relaxed_checked_cursor': ['saved_consumer', 'check_finds_no_fault'],
  'relaxed_log_done_store': ['priority_log', 'weights_match_priorities'],
  'relaxed_log_done_load': ['priority_log', 'weights_match_priorities'],
  'relaxed_checked_log_done': ['priority_log', 'check_finds_no_fault'],
  'no_fence_before_log_entries': ['priority_log', 'weights_match_priorities'],
  'no_fence_after_log_entries': ['priority_log', 'weights_match_priorities'],
  'no_fence_before_reuse': ['unpinned_reads', 'saved_priority_is_right'],
  'no_fence_at_takeover': ['unpinned_reads', 'saved_row_is_right'],
  'relaxed_checked_tail': ['saved_heap', 'check_finds_no_fault'],
  'no_lease_fence': ['leases', 'leased_row_is_right'],
  'no_arming_fence': ['a_sleeper', 'row_wakes_its_waiter'],
  'no_ringing_fence': ['a_sleeper', 'row_wakes_its_waiter'],

  'no_revocation_check': ['copies', 'copied_row_is_right'],
  'no_lease_withdrawal': ['leases', 'leased_row_is_right'],
  'no_check_without_pin': ['unpinned_reads', 'counted_row_is_right'],
  'short_directory': ['takeover', 'copied_row_is_right'],
  'leases_before_pins': ['leases', 'leased_row_is_right'],
  'early_stamp': ['copies', 'copied_row_is_right'],
  'cached_epoch': ['two_writers', 'copied_row_is_right'],
  'safe_ignores_pins': ['copies', 'copied_row_is_right'],
  'takeover_frees': ['takeover', 'copied_row_is_right'],
  'value_judged_by_chunk': ['heap', 'copied_row_is_right'],
  'priority_judged_by_chunk': ['unpinned_reads', 'saved_priority_is_right'],
  'heap_head_before_tail': ['heap_takeover', 'copied_row_is_right'],
  'last_byte_used': ['heap_takeover', 'copied_row_is_right'],
  'heap_end_before_head': ['saved_heap', 'saved_value_is_right'],
  'no_second_look_at_log': ['priority_log', 'weights_match_priorities'],
  'unfinished_entries_passed': ['priority_log', 'weights_match_priorities'],
  'swap_ignores_lap': ['late_updates', 'priority_is_of_its_row'],
  'alert_ignored': ['two_sleepers', 'row_wakes_its_waiter'],
  'no_count_in_bell': ['two_sleepers', 'row_wakes_its_waiter'],
  'wiped_flags_forgotten': ['a_released_waiter', 'row_wakes_its_waiter'],
  'disarming_before_waking': ['a_descriptor', 'row_wakes_its_waiter'],
  'no_count_at_arming': ['a_descriptor', 'row_wakes_its_waiter'],
  'draining_after_arming': ['a_descriptor', 'row_wakes_its_waiter'],
  'long_first_sleep': ['a_sleeper', 'row_wakes_its_waiter'],
  'no_timer_for_late_alert': ['a_sleeper', 'row_wakes_its_waiter'],
  'no_timer_for_stopped_waker': ['a_sleeper', 'row_wakes_its_waiter'],
  'no_timer_for_wiped_count': ['a_released_writer', 'row_wakes_its_waiter'],

  'relaxed_box_swap': ['boxes', 'saved_row_is_right'],
  'relaxed_box_word_load': ['boxes', 'saved_row_is_right'],
  'no_acquire_after_advance': ['boxes', 'stores_to_box_are_ordered'],
  'relaxed_checked_box_word': ['boxes', 'check_finds_no_fault'],
  'no_fence_before_filling_spare': ['boxes', 'saved_row_is_right'],
  'no_release_after_advance': ['boxes_that_move', 'saved_row_is_right'],
  'no_fence_after_box': ['boxes', 'saved_row_is_right'],
  'no_fence_before_liveness': ['boxes', 'update_lands_on_its_row'],

  'no_second_look_at_box_word': ['boxes', 'saved_row_is_right'],
  'no_second_look_at_shared_box': ['boxes', 'check_finds_no_fault'],
  'swap_keeps_counter': ['boxes', 'saved_row_is_right'],
  'short_counter': ['boxes', 'saved_row_is_right'],
  'no_advance': ['boxes', 'update_lands_on_its_row'],
  'advance_by_store': ['boxes', 'every_box_has_one_owner'],
  'takeover_advances_live_rows': ['boxes_advanced_by_chunk', 'update_of_live_row_lands'],
  'liveness_before_box_word': ['boxes', 'update_lands_on_its_row'],
  'spare_not_sought': ['boxes', 'every_box_has_one_owner'],
}
foreach name, flaw : model_flaws
  is_small = flaw[0] in model_small
  configuration = is_small ? model_small[flaw[0]] : [model_large[flaw[0]], '--large']
  test(
    'model_fails_with_' + name,
    model_check,
    args: [configuration, '--flaw', name, '--expect', flaw[1], model_cache],
    suite: is_small ? 'model' : ['model', 'slow'],
    timeout: is_small ? 120 : 900,
  )
endforeach

test(
  'ordering_page_lists_every_label_and_flaw',
  find_program('check_index.py'),
  args: model_flaws.keys(),
  suite: 'model',
)

foreach name, limit : {'depth': '--depth=50', 'memory': '--megabytes=150'}
  test(
    'model_search_out_of_' + name + '_is_no_pass',
    model_check,
    args: [model_small['heap_takeover'], limit, '--expect', 'cut_short', model_cache],
    suite: 'model',
    timeout: 120,
  )
endforeach
