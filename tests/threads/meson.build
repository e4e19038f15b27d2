one_mapping = '-Wl,--wrap=rri_map,--wrap=rri_unmap'
threaded_actors = executable('actors', 'actors.c', dependencies: checked_table_dep, link_args: one_mapping)
test('actors_as_threads', threaded_actors, suite: 'threads', timeout: 600)

# ThreadSanitizer's stage checks that this one has a race.
if patch.found()
  executable(
    'flawed_actors',
    'actors.c',
    without['retirement_stamp'],
    dependencies: checked_table_dep,
    link_args: one_mapping,
    build_by_default: false,
  )
endif
