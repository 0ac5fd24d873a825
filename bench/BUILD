load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_shell//shell:sh_test.bzl", "sh_test")

cc_library(
    name = "support",
    hdrs = ["support.h"],
    deps = [
        "//core/base",
        "//third_party:benchmark",
    ],
)

# One program holds every suite, so a *_bench.cc file has no main().
cc_binary(
    name = "benchmarks",
    srcs = glob(["*_bench.cc"]) + ["rows_input.h"],
    deps = [
        ":support",
        "//api:sanesym",
        "//cli/report:forms",
        "//core/demangle",
        "//core/jit",
        "//core/jit:jit_elf",
        "//core/module:image",
        "//core/sanitize",
        "//core/saved:save",
        "//core/symbolize",
        "//corpus:choices",
        "//corpus:debug_image",
        "//corpus:jit_history",
        "//corpus:many_functions",
        "//corpus:many_rows",
        "//corpus/perf:writer",
        "//profile",
        "//props:symbolized_image",
        "//props/unwind",
    ],
)

sh_test(
    name = "benchmarks_test",
    srcs = ["benchmarks_test.sh"],
    data = [":benchmarks"],
)
