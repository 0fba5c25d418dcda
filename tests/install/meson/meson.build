project('first_nic', 'c', default_options: ['warning_level=2', 'werror=true'])

executable('first_nic', 'first_nic.c', dependencies: dependency('nicsel', version: '>=1.0'))
