"""One macro for each libFuzzer target. docs/fuzzing.md shows its use."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

_ASSEMBLE_KIT = """
set -eu
kit=$1 name=$2 max_len=$3 dictionary=$4 writers=$5
shift 5
mkdir -p "$kit/corpus"
printf '[libfuzzer]\\nmax_len = %s\\n' "$max_len" >"$kit/$name.options"
[ -z "$dictionary" ] || cp "$dictionary" "$kit/$name.dict"
for writer in $writers; do "$writer" "$kit/corpus" "$name"; done
[ $# = 0 ] || cp "$@" "$kit/corpus"
"""

def _fuzz_kit_impl(ctx):
    kit = ctx.actions.declare_directory(ctx.label.name)
    stored = [file for file in ctx.files._stored if file.dirname.endswith("/" + ctx.attr.fuzzer)]
    writers = [writer[DefaultInfo].files_to_run for writer in ctx.attr.seed_writers]
    ctx.actions.run_shell(
        command = _ASSEMBLE_KIT,
        arguments = [
            kit.path,
            ctx.attr.fuzzer,
            str(ctx.attr.max_len),
            ctx.file.dictionary.path if ctx.file.dictionary else "",
            " ".join([writer.executable.path for writer in writers]),
        ] + [file.path for file in stored],
        inputs = stored + ctx.files.dictionary,
        tools = writers,
        outputs = [kit],
        use_default_shell_env = True,
        mnemonic = "FuzzKit",
    )
    return [DefaultInfo(files = depset([kit]), runfiles = ctx.runfiles([kit]))]

fuzz_kit = rule(
    doc = "A folder with a target's `corpus/`, `NAME.options` and `NAME.dict`.",
    implementation = _fuzz_kit_impl,
    attrs = {
        "dictionary": attr.label(allow_single_file = [".dict"]),
        "fuzzer": attr.string(),
        "max_len": attr.int(),
        # Built for the target, not as a tool, so that the generator is compiled only once.
        "seed_writers": attr.label_list(cfg = "target"),
        "_stored": attr.label_list(default = ["//corpus/findings", "//corpus/seeds"]),
    },
)

def fuzz_target(name, deps, seed_writer = [], dictionary = None, max_len = 16384, damaged = 1000):
    """Makes the libFuzzer program NAME, its corpus NAME_kit and the replay test NAME_test.

    The files in corpus/seeds/NAME/ and corpus/findings/NAME/ join the corpus by themselves.

    Args:
      name: ends in `_fuzzer`. NAME.cc defines `LLVMFuzzerTestOneInput`.
      deps: of NAME.cc. No prebuilt C++ library may be among them, since OSS-Fuzz uses libc++.
      seed_writer: a program, run as `PROGRAM FOLDER NAME`, that fills FOLDER with seeds, or a
        list of such programs.
      dictionary: a libFuzzer dictionary.
      max_len: the longest input to try.
      damaged: how many damaged copies of the seeds NAME_test tries. About a second's worth.
    """
    cc_library(
        name = name + "_lib",
        srcs = [name + ".cc"],
        deps = deps + ["//fuzz:require"],
        alwayslink = True,
    )

    # It links only where an engine is given: with --config=fuzz, or from OSS-Fuzz's build.sh.
    cc_binary(
        name = name,
        tags = ["fuzzer", "manual"],
        deps = [name + "_lib"],
    )
    fuzz_kit(
        name = name + "_kit",
        dictionary = dictionary,
        fuzzer = name,
        max_len = max_len,
        seed_writers = seed_writer if type(seed_writer) == "list" else [seed_writer],
    )
    cc_test(
        name = name + "_test",
        size = "small",
        args = ["$(rootpath {}_kit)/corpus".format(name), str(damaged)],
        data = [name + "_kit"],
        deps = [name + "_lib", "//fuzz:replay"],
    )
