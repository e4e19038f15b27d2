# drain.rs is built by the test that runs it, so that the build needs no Rust.
foreach name : ['producer', 'consumer']
  executable(name, name + '.c', dependencies: replayring_dep)
endforeach
