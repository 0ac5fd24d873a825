load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

# The tests' own code needs no speed, and the frameworks' templates are slow to optimise.
UNOPTIMISED = ["-O0"]

cc_library(
    name = "tour",
    srcs = ["tour.cc"],
    hdrs = ["tour.h"],
    copts = UNOPTIMISED,
    visibility = ["//props:__pkg__"],
    deps = [
        "//api:sanesym",
        "//core/base",
        "//corpus",
        "//corpus:choices",
        "//corpus:debug_image",
        "//corpus:many_functions",
    ],
)

cc_test(
    name = "truth_test",
    srcs = ["truth_test.cc"],
    copts = UNOPTIMISED,
    deps = [
        ":tour",
        "//api:sanesym",
        "//core/base",
        "//core/module:image",
        "//core/saved:save",
        "//corpus",
        "//corpus:choices",
        "//corpus:debug_image",
        "//corpus:jit_history",
        "//corpus:many_functions",
        "//corpus/process",
        "//corpus/unwind",
        "//props/unwind",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "sources_test",
    srcs = [
        "calls_test.cc",
        "sources_test.cc",
        "stacks_test.cc",
    ],
    # UBSan needs a pipe to check an object's type, and without one reports a fault.
    args = select({
        "//:sanitized": ["--gtest_filter=-*ALackOfDescriptors*"],
        "//conditions:default": [],
    }),
    copts = UNOPTIMISED,
    deps = [
        ":tour",
        "//api:sanesym",
        "//corpus:many_functions",
        "//third_party:gtest",
    ],
)

cc_test(
    name = "guest_test",
    srcs = ["guest_test.cc"],
    copts = UNOPTIMISED,
    # It replaces the allocator, and watches each thread that starts.
    target_compatible_with = select({
        "//:sanitized": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    deps = [
        ":tour",
        "//api:sanesym",
        "//third_party:gtest",
    ],
)
