load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "profile",
    srcs = [
        "dating.cc",
        "evidence.cc",
        "history.cc",
        "names.cc",
        "places.cc",
        "profile.cc",
        "recorded_code.cc",
        "recorded_kernel.cc",
        "recorded_modules.cc",
        "recording_input.cc",
        "sample_filter.cc",
        "sample_stream.cc",
        "stack_ends.cc",
        "stack_walker.cc",
        "temporary_file.cc",
        "temporary_file.h",
        "timeline.cc",
        "unlisted_mappings.cc",
        "unlisted_mappings.h",
    ],
    hdrs = [
        "call_chain.h",
        "dating.h",
        "evidence.h",
        "history.h",
        "names.h",
        "places.h",
        "profile.h",
        "recorded_code.h",
        "recorded_kernel.h",
        "recorded_modules.h",
        "recording_input.h",
        "sample_filter.h",
        "sample_stream.h",
        "stack_ends.h",
        "stack_walker.h",
        "timeline.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//core/base",
        "//core/demangle",
        "//core/elf",
        "//core/elf:decompress",
        "//core/file",
        "//core/index:timeline",
        "//core/space",
        "//core/symbolize",
        "//core/unwind",
        "//profile/perf_data",
        "//profile/perf_data:format",
    ],
)

cc_library(
    name = "call_graph",
    srcs = [
        "call_graph.cc",
        "functions.cc",
    ],
    hdrs = [
        "call_graph.h",
        "functions.h",
    ],
    visibility = ["//visibility:public"],
    deps = [":profile"],
)

cc_library(
    name = "pprof",
    srcs = ["pprof.cc"],
    hdrs = ["pprof.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":profile",
        "//core/module",
        "//third_party:libdeflate",
        "//third_party:protozero",
    ],
)

cc_library(
    name = "script",
    srcs = ["script.cc"],
    hdrs = ["script.h"],
    visibility = ["//visibility:public"],
    deps = [":profile"],
)

cc_test(
    name = "profile_test",
    size = "small",
    srcs = ["profile_test.cc"],
    copts = ["-O0"],
    deps = [
        ":profile",
        "//core/base",
        "//core/elf:writer",
        "//corpus/perf:writer",
        "//third_party:gtest",
    ],
)
