language: c++
base_os_version: ubuntu-24-04
fuzzing_engines:
  - libfuzzer
# Not memory: the distribution's C libraries are not instrumented.
sanitizers:
  - address
  - undefined
