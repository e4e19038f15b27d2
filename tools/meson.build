subdir('command')
subdir('examples')
