load("@rules_cc//cc:defs.bzl", "cc_library")
load(":fuzz_target.bzl", "fuzz_target")

package(default_visibility = ["//fuzz:__subpackages__"])

cc_library(
    name = "require",
    hdrs = ["require.h"],
)

cc_library(
    name = "replay",
    srcs = ["replay.cc"],
    deps = [":require"],
)

fuzz_target(
    name = "text_fuzzer",
    dictionary = "text.dict",
    max_len = 4096,
    seed_writer = "//corpus/seeds:text_seeds",
    deps = [
        "//cli/dropin:llvm_request",
        "//cli/io",
        "//core:demangle",
        "//core/base",
        "//third_party:rapidjson",
    ],
)

fuzz_target(
    name = "jitdump_fuzzer",
    dictionary = "jitdump.dict",
    max_len = 4096,
    seed_writer = "//corpus:jit_seeds",
    deps = [
        "//core/jit",
        "//props:jit_properties",
    ],
)

fuzz_target(
    name = "perf_map_fuzzer",
    dictionary = "perf_map.dict",
    max_len = 1024,
    seed_writer = "//corpus:jit_seeds",
    deps = ["//core/jit"],
)
