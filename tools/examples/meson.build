# A wheel holds none of these.
is_wheel = get_option('python') and get_option('tests').disabled()

# drain.rs is built by the test that runs it, so that the build needs no Rust.
foreach name : ['producer', 'consumer', 'flight_recorder']
  executable(name, name + '.c', dependencies: replayring_dep, build_by_default: not is_wheel)
endforeach
