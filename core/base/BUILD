load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "base",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = ["//:__subpackages__"],
    deps = ["//third_party:fmt"],
)
