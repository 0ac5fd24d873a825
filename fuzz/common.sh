#!/usr/bin/env bash
# Sourced by the scripts beside it, from the root of the repository.

# Usage: list_fuzzers [NAME...]
# Prints `fuzz/elf_fuzzer` and so on, for the named targets or for all.
list_fuzzers() {
  local name all
  all=$(bazel query --noshow_progress 'attr(tags, "\bfuzzer\b", //fuzz/...)' | sed 's|^//||; s|:|/|')
  (($#)) || echo "$all"
  for name; do
    grep -x ".*/$name" <<<"$all" || {
      echo "There is no fuzz target $name. There are: $(xargs basename -a <<<"$all" | xargs)" >&2
      return 1
    }
  done
}

# Usage: run_fuzzer PROGRAM FOLDER ARGUMENT...
# With OSS-Fuzz's limits, and with the options and the dictionary that lie in FOLDER.
run_fuzzer() {
  local program=$1 stem=$2/${1##*/} flags
  shift 2
  mapfile -t flags < <(sed -n 's/^\(\w*\) = /-\1=/p' "$stem.options")
  [[ ! -e $stem.dict ]] || flags+=("-dict=$stem.dict")
  UBSAN_OPTIONS=print_stacktrace=1:silence_unsigned_overflow=1 \
    "$program" -timeout=25 -rss_limit_mb=2560 "${flags[@]}" "$@"
}
