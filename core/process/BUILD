load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "process",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//visibility:public"],
    deps = [
        "//core:image",
        "//core:source_lines",
        "//core/adjust:layout",
        "//core/base",
        "//core/index",
    ],
)
