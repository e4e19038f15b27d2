threaded_actors = executable(
  'actors',
  'actors.c',
  dependencies: story_dep,
  link_args: '-Wl,--wrap=rri_map,--wrap=rri_unmap',
)
test('actors_as_threads', threaded_actors, suite: 'threads', timeout: 600)
