executable('heap', 'heap.c', dependencies: [replayring_static_dep, support_dep])
