load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "lines_bench",
    srcs = ["lines_bench.cc"],
    deps = [
        "//core:image",
        "//core:source_lines",
        "//third_party:benchmark",
        "//third_party:fmt",
    ],
)
