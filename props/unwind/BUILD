load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "unwind",
    srcs = ["checks.cc"],
    hdrs = ["checks.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//core/unwind",
        "//corpus/unwind",
        "//props:checks",
    ],
)

cc_library(
    name = "recorded",
    srcs = ["recorded.cc"],
    hdrs = ["recorded.h"],
    copts = ["-O0"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":unwind",
        "//corpus/perf:session",
        "//profile",
    ],
)

cc_test(
    name = "real_code_test",
    srcs = [
        "libdw_test.cc",
        "stepping_test.cc",
    ],
    copts = ["-O0"],
    data = ["stepped.c"],
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = [
        ":unwind",
        "//core/module:image",
        "//core/unwind",
        "//corpus:choices",
        "//corpus/unwind",
        "//third_party:gtest",
        "//third_party:libdw",
    ],
)
