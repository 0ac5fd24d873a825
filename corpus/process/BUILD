load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "process",
    srcs = ["model.cc"],
    hdrs = ["model.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//core/adjust:layout",
        "//core/base",
        "//corpus:choices",
    ],
)
